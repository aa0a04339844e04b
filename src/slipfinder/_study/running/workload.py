"""How much work a model's job is."""

from slipfinder._repair.names import Policy
from slipfinder._study import declared
from slipfinder._study.datasets import Sourced
from slipfinder._study.job import AnyJob

_FILE_TOKENS = 200_000  # of a file whose size is not known


def rough_tokens(job: AnyJob) -> int:
    """A job's tokens, from its settings alone, within a factor of two or three."""
    params = job.params
    if isinstance(params, declared.Decode):
        return params.rough_tokens(job)
    if isinstance(params, declared.Score):
        file = params.file if isinstance(params, Sourced) else None
        return (file.stat().st_size // 4 if file else _FILE_TOKENS) // params.shards
    if not (decoded := job.upstream("decode")):
        return _FILE_TOKENS // 2
    passes = 1.0
    if isinstance(params, declared.Redo):
        passes += sum(max(Policy.parse(name).votes, 1) for name in params.policies[1:]) / 4
    elif isinstance(params, declared.Rollouts):
        passes = params.samples / 2
    return round(passes * rough_tokens(decoded[0]))
