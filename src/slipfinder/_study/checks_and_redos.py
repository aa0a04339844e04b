"""The jobs of a run's checks and repair policies: one for each part of its traces."""

import re
from collections import defaultdict

from slipfinder._checks.base import CHECKS
from slipfinder._checks.checker import Checker
from slipfinder._checks.settings import CheckSettings
from slipfinder._errors import SlipfinderError
from slipfinder._files import Json
from slipfinder._models.settings import ModelSettings, is_same
from slipfinder._repair.names import Policy
from slipfinder._study import declared
from slipfinder._study.graph import Graph, RunSource, Slice, at
from slipfinder._study.job import AnyJob
from slipfinder._study.params import Run
from slipfinder._study.store.plugin_code import plugin_code


def plan_check(graph: Graph, source: RunSource, check: CheckSettings) -> list[AnyJob]:
    settings: Json = check.model_dump(include={"below", "most"}) | {"check": check.plugin}
    if check.name == "reverse":
        if not source.inverses:
            raise SlipfinderError("'reverse' needs a task with a reverse line; try 'again'")
        settings["inverses"] = source.inverses
    checker = Checker(check.plugin)
    if checker.asks_a_model:
        own = None if check.name == "verifier" else graph.params.runs[graph.run].model
        if not (check.model or own):
            raise SlipfinderError(f"give the check '{check.name}' a model")
        settings["model"] = check.model or own
    code, label = plugin_code(CHECKS, check.plugin), re.sub(r"[^A-Za-z0-9_]", "_", check.name)
    shards = []
    for part in source.parts:
        reading, answers = _shown(part, checker.needs.answer)
        params = declared.Check(reading=reading, **settings)
        shards.append(graph.add(f"{label}-{part.label}", params, part.needs, code, answers))
    return shards


def plan_redo(graph: Graph, source: RunSource, located: AnyJob) -> list[AnyJob]:
    """Add the jobs of a run's policies. Those in one job share their prefixes.

    A policy runs apart if it loads a second model, or sees the answer. So does `located`, which any
    change to the analysis reruns.
    """
    if not (redoing := source.redoing):
        return []
    run, repair, shards = graph.params.runs[graph.run], graph.params.repair, []
    groups = defaultdict(list)
    for policy in sorted(map(Policy.parse, set(redoing.policies)), key=lambda policy: policy[1:]):
        groups[policy.kind == "located", policy.needs_stronger, policy.sees_answer].append(policy)
    for (is_fitted, escalates, is_tested), group in sorted(groups.items()):
        settings = repair.model_dump(include={"threshold", "budget", "temperature", "seed"})
        settings |= redoing.settings | {"policies": ["none", *(policy.name for policy in group)]}
        settings |= {"model": run.model, "stronger": repair.stronger if escalates else None}
        if not any(policy.kind == "reverse" for policy in group):
            settings["reverse"] = None
        if is_tested:
            settings["tokens"] = repair.tokens
        if is_fitted:
            settings["check_below"] = repair.check_below
        checks, kind = [], declared.Redo
        if is_fitted or "signal" in settings:
            from slipfinder._study.stages.guided_redo import GuidedRedo

            settings["checker"], kind = _checking_model(run), GuidedRedo
            # A probe says nothing until it is fitted.
            checks = [
                c for c in located.upstream("check") if is_fitted or c.params.check.name != "probe"
            ]
        for part in redoing.parts:
            own = [check for check in checks if check.needs == tuple(part.needs)]
            needs = [*part.needs, *own, *([located] if is_fitted else [])]
            reading, code, answers = part.reading, redoing.code, None
            if is_tested and redoing.answered:
                (reading, code), answers = redoing.answered, part.answers
            if "signal" in settings:
                code = graph.signal_code().beside(code)
            with at("repair"):
                params = kind(reading=reading, **settings)
                shards.append(graph.add(part.label, params, needs, code, answers))
            if redoing.is_gated:
                shards[-1].gates.append(located)
    return shards


def _shown(part: Slice, with_answers: bool) -> tuple[declared.Shard, dict[str, str] | None]:
    if not with_answers:
        return part.reading, None
    return part.reading.model_copy(update={"with_answers": True}), part.answers


def _checking_model(run: Run) -> ModelSettings | None:
    """The model that the run's checks use beside its own."""
    assert run.model
    others = {c.model for c in run.checks if c.model and not is_same(c.model, run.model)}
    if len(others) > 1:
        raise SlipfinderError("params.yaml: repair can load only one model beside the run's own")
    return next(iter(others), None)
