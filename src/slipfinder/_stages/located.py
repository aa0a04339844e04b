"""Set up the policy `located` for one shard: its stored findings, and each chain's localizer."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from slipfinder._checks.checker import with_findings
from slipfinder._config.models import is_same
from slipfinder._decoding.cost import Meter
from slipfinder._decoding.decoder import Decoder
from slipfinder._decoding.driver import Program
from slipfinder._decoding.signals import value_signals
from slipfinder._files import read_json
from slipfinder._lineage.job import Job
from slipfinder._localize.calibration import Calibration, predict
from slipfinder._localize.evidence import Evidence
from slipfinder._repair.located import located
from slipfinder._repair.policies import Outcome
from slipfinder._repair.ways import Case
from slipfinder._stages.check import checker_of, free_text, with_stored
from slipfinder._stages.stages import Check, Redo
from slipfinder._tables import read_table
from slipfinder._trace import Step, Steps, Trace


class Located:
    def __init__(
        self, job: Job[Redo], decoders: Mapping[str, Decoder], chains: Mapping[str, Steps]
    ) -> None:
        self.settings, self.chains = job.params, with_stored(job, chains)
        stored = read_json(job.input("localize"))
        by_fold = {int(fold): Calibration(**each) for fold, each in stored["calibrations"].items()}
        folds = read_table(job.input("localize", 1)).set_index("trace")["fold"]
        # Each chain's was fitted on other problems.
        self.calibrations = {name: by_fold.get(folds[name]) for name in chains}
        self.signal, self.checks = stored["signal"], []
        for shard in job.upstream("check"):
            params: Check = shard.params
            is_own = not params.model or is_same(params.model, job.params.model)
            decoder = decoders["model" if is_own else "checker"]
            self.checks.append(
                (checker_of(params, decoder.model), decoder, free_text(params, decoder))
            )

    def program(self, name: str, case: Case, meter: Meter) -> Program[Outcome]:
        """A check is charged when it is consulted, whether its finding is stored or new."""
        consulted = defaultdict[str, set[int]](set)

        def trust(steps: Steps) -> Program[float]:
            for checker, decoder, seen in self.checks:
                check, last = checker.settings.name, len(steps)
                is_spent = len(consulted[check] - {last}) >= (checker.most or math.inf)
                if is_spent or not checker.chosen(steps[-1:]):
                    steps = (*steps[:-1], _without(steps[-1], check))
                    continue
                consulted[check].add(last)
                if check not in steps[-1].checks:
                    problem, writer = (
                        decoder.scaffold.ask(case.problem),
                        replace(case, decoder=decoder),
                    )
                    with meter.paused():
                        found = yield from checker.last(problem, steps, writer, seen | meter.seen)
                    steps = with_findings(steps, check, {last: found})
                meter.tokens[decoder.model] += steps[-1].checks[check].tokens
            trace = Trace(name, tuple(map(value_signals, steps)), kind="chain")
            return float(predict(self.calibrations[name], Evidence.of([trace], self.signal))[-1])

        below, budget = self.settings.check_below or 1, self.settings.budget
        return located(case, self.chains[name], trust, below, budget, bool(self.checks))


def _without(step: Step, check: str) -> Step:
    return replace(
        step, checks={name: found for name, found in step.checks.items() if name != check}
    )
