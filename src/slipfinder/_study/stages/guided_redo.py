"""The stage `redo` for policies that follow a localizer. Only these are keyed by its code."""

from dataclasses import replace

from slipfinder._checks.budget import Budget
from slipfinder._checks.checker import Checker
from slipfinder._files import read_json
from slipfinder._localize.calibration import Calibration
from slipfinder._models.base import Model
from slipfinder._models.cost import Cost
from slipfinder._models.settings import is_same
from slipfinder._repair.case import Case
from slipfinder._repair.guided.localizing import Localizing
from slipfinder._study.declared import Inform, Opened, Redo
from slipfinder._study.job import AnyJob
from slipfinder._study.store.findings import with_stored
from slipfinder._study.store.tables import read_table
from slipfinder._tasks.writers.base import Writer


class GuidedRedo(Redo):
    def informer(self, job: AnyJob, opened: dict[str, Opened], models: dict[str, Model]) -> Inform:
        """The fitted localizer, if the job reads `localize`, and else the default rule."""
        traces = with_stored({n: each.trace for n, each in opened.items()}, job.upstream("check"))
        signal, calibrations = str(self.signal), {}
        if job.upstream("localize"):
            stored, picks = read_json(job.input("localize")), read_table(job.input("localize", 1))
            by_fold = {int(n): Calibration(**each) for n, each in stored["calibrations"].items()}
            calibrations = dict(zip(picks["trace"], map(by_fold.get, picks["fold"]), strict=True))
            signal = stored["signal"]
        checkers = []
        for check in (shard.params for shard in job.upstream("check")):
            role = "checker" if check.model and not is_same(check.model, self.model) else "model"
            budget = Budget(check.below, check.most)
            checkers.append((Checker(check.check, models[role], budget, check.inverses), role))

        def inform(name: str, case: Case, writers: dict[str, Writer], cost: Cost) -> Case:
            checks = [(checker, writers[role]) for checker, role in checkers]
            own = Localizing(traces[name], checks, calibrations.get(name), signal, cost)
            return replace(
                case,
                steps=own.trace.steps,
                suspect=own.suspect,
                trust=own.trust,
                chances=own.judgement.p_first_slip.tolist(),
                has_checks=bool(checks),
                signal=own.own_signal if ":" in signal else None,
            )

        return inform
