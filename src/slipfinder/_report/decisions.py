"""`causes` and `compare` in words, once, for the terminal, a page and Markdown."""

from collections.abc import Sequence
from typing import NamedTuple

from slipfinder._decide.naming import OTHER
from slipfinder._decide.runs import Run, line_of
from slipfinder._files import Json, clipped, printable
from slipfinder._report.explorer import line_view, packed
from slipfinder._report.pages import environment
from slipfinder._report.tables import Table
from slipfinder._report.words import count, percent, points, share
from slipfinder._trace.trace import Source

_MOST_CAUSES, _MOST_FLIPS = 15, 30


class Decision(NamedTuple):
    title: str
    sentences: list[str]
    tables: list[Table]
    causes: list[Json]  # each with its examples
    mentioned: dict[str, Run]  # the run that each of some names and places opens

    def markdown(self) -> str:
        return printable(environment().get_template("decision.md.j2").render(self._asdict()))

    def page(self) -> str:
        shown = [(name, run) for name, run in self.mentioned.items() if run.line]
        views = (line_view(line_of(run)) | {"mention": n} for n, (_, run) in enumerate(shown))
        chains, texts = packed(views)
        links = {
            shown[chain["mention"]][0]: f"#trace-{n}-step-{chain['suspect'] or 1}"
            for n, chain in enumerate(chains, 1)
        }
        links |= {cause["name"]: f"#cause-{n}" for n, cause in enumerate(self.causes, 1)}
        template = environment().get_template("decision.html.j2")
        return printable(template.render(self._asdict(), links=links, chains=chains, texts=texts))


def _some(rows: list[Json], most: int, what: str) -> tuple[list[Json], list[str]]:
    more = [f"Only {most} of the {len(rows):,} {what} are shown; --json has all."]
    return rows[:most], more if len(rows) > most else []


def of_causes(found: Json, runs: Sequence[Run]) -> Decision:
    causes, more = _some(found["causes"], _MOST_CAUSES, "causes")
    sentences = [
        f"{count(found['runs'], 'run')} of {count(found['tasks'], 'task')}: "
        f"{found['failed']:,} failed, and {found['passed']:,} passed."
    ]
    header, rows = (
        ["Cause", "Runs", "Share of runs"],
        [[c["name"], f"{c['runs']:,}", share(c["share"])] for c in causes],
    )
    if found["failed"]:
        header = ["Cause", "May explain", "In failed runs", "In passed runs"]
        rows = [
            [c["name"], f"{c['explains']:.0f}", share(c["failed"]), share(c["passed"])]
            for c in causes
        ]
    sentences += [*_about_causes(found), *more, *found["notes"]]
    shown = [cause | {"examples": list(map(_example, cause["examples"]))} for cause in causes]
    tables = [Table("Causes, with 95% intervals by task", header, rows)] if rows else []
    by_id = {run.id: run for run in runs}
    examples = {each["place"]: by_id[each["id"]] for cause in shown for each in cause["examples"]}
    return Decision("What makes these runs fail?", sentences, tables, shown, examples)


def _about_causes(found: Json) -> list[str]:
    if not found["causes"]:
        return ["No run has an error to group. For reasons, locate with --check critic."]
    if not (found["failed"] and found["passed"]):
        return [
            "Runs that pass have errors too, so without both failed and passed runs these are only "
            "the commonest errors. 'locate' takes each run's outcome from --field passed=PATH."
        ]
    first = found["causes"][0]
    is_clear = first["failed"]["low"] > first["passed"]["high"]
    lead = (
        f"'{first['name']}' may explain the most failures. It is "
        f"{'clearly' if is_clear else 'not clearly'} commoner in failed runs than in passed ones."
    )
    if first["name"] == OTHER or not first["explains"]:
        lead = "No named cause is commoner in failed runs than in passed ones."
    return [
        lead,
        "'May explain' counts a cause's failed runs, less those expected at the passed runs' rate. "
        f"No cause was found for {count(found['unexplained'], 'failed run')}.",
    ]


def _example(example: Json) -> Json:
    source = str(Source(**example["source"])) if example["source"] else ""
    step = f", step {example['step']}" if example["step"] else ""
    return example | {"place": f"{example['id']}{step}" + (f" ({source})" if source else "")}


def of_a_change(found: Json, old: Sequence[Run], new: Sequence[Run]) -> Decision:
    rate = found["pass_rate"]
    sentences = [
        f"{found['verdict']}: on {count(found['tasks'], 'task')}, the pass rate went from "
        f"{percent(rate['old'])} to {percent(rate['new'])}, a change of {points(rate['change'])}."
    ]
    needed = found["tasks_needed"] or 0
    if needed > found["tasks"]:
        sentences.append(
            f"Chance explains that. About {needed:,} tasks, with as many trials of each, "
            f"would settle it."
        )
    elif needed:
        sentences.append(
            "Chance explains that, and these tasks are enough to show a change of five points."
        )

    causes, more_causes = _some(found["causes"], _MOST_CAUSES, "causes")
    flips, more_flips = _some(found["flipped"], _MOST_FLIPS, "tasks that flipped")
    rows = [
        [c["name"], percent(c["old"]), percent(c["new"]), points(c["change"]), c["verdict"]]
        for c in causes
    ]
    flipped = [
        [clipped(each["task"], 80), percent(each["old"]), percent(each["new"])] for each in flips
    ]
    tables = [
        Table(
            "The share of runs with each cause", ["Cause", "Old", "New", "Change", "Verdict"], rows
        ),
        Table(
            "Tasks whose pass rate reached, left or crossed 50%, the worse first",
            ["Task", "Old", "New"],
            flipped,
        ),
    ]
    if flips:
        worse = sum(each["new"] < each["old"] for each in found["flipped"])
        better = len(found["flipped"]) - worse
        sentences.append(
            f"{count(worse, 'task')} flipped for the worse, and {better:,} for the better."
        )
    sentences += [*more_causes, *more_flips, *found["notes"]]
    tables = [table for table in tables if table.rows]
    return Decision("Did the change help?", sentences, tables, [], _failures(flips, old, new))


def _failures(flips: list[Json], old: Sequence[Run], new: Sequence[Run]) -> dict[str, Run]:
    """A failed run of each task, from the side on which it did worse."""
    before, after = ({run.task: run for run in runs if run.passed is False} for runs in (old, new))
    runs = {
        clipped(each["task"], 80): (after if each["new"] < each["old"] else before).get(
            each["task"]
        )
        for each in flips
    }
    return {task: run for task, run in runs.items() if run}
