"""Draw or gather one shard's problems."""

from slipfinder._study.declared import Chains
from slipfinder._study.job import Job


def run(job: Job[Chains]) -> None:
    job.params.write(job.outputs[0])
