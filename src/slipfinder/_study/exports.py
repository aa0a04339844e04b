"""What a finished study has to export."""

from collections.abc import Iterator
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

from slipfinder._errors import SlipfinderError
from slipfinder._export.rows import Labelled, Pair, by_localizer, text_pair, with_source
from slipfinder._files import Json, read_json
from slipfinder._repair.names import Policy
from slipfinder._settings import Plugin
from slipfinder._study.load import load_params
from slipfinder._study.params import QuestionRun
from slipfinder._study.results import REPORT, Study
from slipfinder._study.stages.repair import grading
from slipfinder._study.store.tables import read_table, read_traces
from slipfinder._tasks.grading.graders import GRADERS
from slipfinder._trace.trace import Trace, joined


def labels(folder: Path) -> Iterator[Labelled | str]:
    study = Study(folder)
    for repair, located, source in _runs(study):
        is_own = any(Path(need).parent.name == "chains" for need in source["needs"])
        method = read_json(study.output(located)).get("label_free", "first-slip")
        picks = read_table(study.output(located, 1))
        said = picks[f"verdict_{method}"], picks[f"suspect_{method}"]
        for trace, verdict, suspect in zip(read_traces(study.output(source)), *said, strict=True):
            named = replace(trace, id=f"{repair['name']}/{trace.id}")
            if trace.label and trace.label.judges_steps:
                yield with_source(named, "rule" if is_own else "user")
            else:
                yield by_localizer(named, verdict, int(suspect))


def pairs(folder: Path) -> Iterator[Pair | str]:
    """A wrong solution, and each redo of it that ends in the known answer."""
    study = Study(folder.resolve())
    for repair, _, source in _runs(study):
        shards = (read_json(study.output(shard)) for shard in study.needs(repair, "redo"))
        results = {name: own for shard in shards for name, own in shard["chains"].items()}
        grader = repair["params"].get("grader")
        with chdir(folder):  # where a user's grader lies
            _refuse_a_strangers(grader)
            is_right = grading(grader and Plugin.model_validate(grader))
        for trace in read_traces(study.output(source)):
            if not trace.label or trace.label.answer_correct is not False:
                continue
            redos = (r for policy, r in results.get(trace.id, {}).items() if _redoes(policy))
            right = (
                redo["solution"]
                for redo in redos
                if redo.get("solution")
                and (redo.get("fixed") or is_right(redo, trace.label.reference))
            )
            found = [_pair(repair["name"], trace, text) for text in dict.fromkeys(right)]
            yield from found
            if not found:
                yield "not repaired" if results else "no repair ran; see repair.policies"


def _refuse_a_strangers(grader: Json | None) -> None:
    """A stored record must not choose a module to import, so params.yaml has to name it too."""
    if not grader or grader["name"] in GRADERS.built_in:
        return
    named = {run.grader.name for run in load_params().runs.values() if isinstance(run, QuestionRun)}
    if grader["name"] not in named:
        raise SlipfinderError(
            f"the results were graded by '{grader['name']}', which params.yaml does not name; "
            "run 'snakemake' first"
        )


def _redoes(name: str) -> bool:
    """A vote's or a restart's solution is another one, and no repair of this."""
    policy = Policy.parse(name)
    return policy.follows_doubt or (policy.sees_answer and policy.where != "restart")


def _pair(run: str, trace: Trace, chosen: str) -> Pair:
    rejected = joined(trace.steps).strip()
    starts = (joined(trace.steps[:count]).strip() for count in range(1, len(trace.steps)))
    kept = sum(_has_steps(chosen, start) for start in starts)
    return text_pair(f"{run}/{trace.id}", trace.problem, kept, chosen.strip(), rejected, "rule")


def _has_steps(text: str, start: str) -> bool:
    """Whole, so that a step ending in 5 is not found in one ending in 59."""
    text = text.lstrip()
    return text.startswith(start) and text[len(start) :][:1].isspace()


def _runs(study: Study) -> Iterator[tuple[Json, Json, Json]]:
    """Each run's records of `repair`, `localize` and `traces`. A pool only repeats its seeds."""
    for repair in study.needs(study.record(REPORT), "repair"):
        (located,) = study.needs(repair, "localize")
        if len(sources := study.needs(located, "traces")) == 1:
            yield repair, located, sources[0]
