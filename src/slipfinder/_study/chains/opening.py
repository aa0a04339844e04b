"""A shard of decoded chains, for checks and repair."""

from collections.abc import Callable
from functools import cache, partial

from slipfinder._models.base import Model
from slipfinder._settings import Plugin
from slipfinder._study.chains.logits import read_shard
from slipfinder._study.declared import Opened, Redo, Shard
from slipfinder._study.job import AnyJob
from slipfinder._tasks.build import make_task, slips
from slipfinder._tasks.decoder import Decoder
from slipfinder._tasks.writers.chains import ChainWriter
from slipfinder._trace.trace import Steps, Trace, values_of


class StoredChains(Shard):
    task: Plugin | None = None  # whose rule the upper bounds of repair see, and nothing else

    def open(self, job: AnyJob) -> dict[str, Opened]:
        scaffold, chains = read_shard(job.input("chains"), job.input("decode"))
        decoder_on: Callable[..., Decoder] = cache(partial(Decoder, scaffold=scaffold))
        task = make_task(self.task.model_dump()) if self.task else None

        def writer(name: str, model: Model, redo: Redo | None = None) -> ChainWriter:
            sampling = (f"{redo.seed}/{name}", redo.temperature) if redo else ()
            return ChainWriter(decoder_on(model), chains[name][0], *sampling)

        def is_slip(name: str, steps: Steps) -> bool:
            assert task
            return slips(task, chains[name][0], values_of(steps))[-1]

        return {
            name: Opened(
                Trace(name, steps, scaffold.ask(problem), kind="chain"),
                partial(writer, name),
                partial(is_slip, name),
            )
            for name, (problem, steps) in chains.items()
        }
