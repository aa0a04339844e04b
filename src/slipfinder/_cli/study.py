"""Commands for a study folder."""

import json
import os
import shlex
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from slipfinder._cli import options
from slipfinder._cli.jobs import load_plan
from slipfinder._cli.terminal import say, tell
from slipfinder._errors import SlipfinderError, lacking, suggest

if TYPE_CHECKING:
    from slipfinder._study.plan import Plan

_OLDER = "this study is of an older slipfinder; run 'slipfinder upgrade' first"


class LineageFormat(StrEnum):
    text = "text"
    json = "json"
    mermaid = "mermaid"


def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    preset: Annotated[
        str,
        Option(
            help="default, smoke, totals, repair, checks, sizes, stories, gsm8k, published, "
            "tested, judges, qwen35-4b, smollm3-3b, vllm or benchmarks."
        ),
    ] = "default",
) -> None:
    """Make a study folder that runs with snakemake and dvc repro."""
    from slipfinder._study.tools.folder import make_study

    if not find_spec("snakemake"):
        raise lacking("snakemake")
    make_study(folder, preset)
    say(f"Made {folder}. Look at its params.yaml, then:")
    say(f"  cd {shlex.quote(str(folder))} && snakemake")


def prompt(
    run: Annotated[str | None, Argument(help="By default, every run that has a task.")] = None,
) -> None:
    """Show a run's first prompt as its model will get it. No weights are loaded."""
    from slipfinder._study.audit.preview import first_prompt

    _enter_study(Path.cwd())
    plan = load_plan()
    for note in plan.notes:
        tell(f"note: {note}")
    shards = {job.name: job.upstream("decode") for job in plan.stage("traces")}
    if not (known := [name for name in shards if shards[name]]):
        raise SlipfinderError("no run has a task, so there is no prompt to show")
    if run is not None and run not in known:
        raise SlipfinderError(f"no run '{run}' has a task; {suggest(run, known)}")
    for name in [run] if run else known:
        tell(f"Run {name}:")
        text, answer = first_prompt(shards[name][0])
        say(text)
        if answer:
            tell(f"Its right answer, which the model is not shown: {answer}")


def status(as_json: options.AsJson = False) -> None:
    """Say what is current, what will run and why, and what that costs. No weights are loaded."""
    from slipfinder._study.audit import status as report
    from slipfinder._study.tools.folder import is_upgraded

    _enter_study(Path.cwd())
    if not is_upgraded():
        tell(f"note: {_OLDER}.")
    found = report.status(_advised_plan())
    say(json.dumps(found, indent=1) if as_json else "\n".join(report.as_lines(found)))


def lineage(
    path: Annotated[Path, Argument(help="Any output of the pipeline.")],
    form: Annotated[LineageFormat, Option("--format")] = LineageFormat.text,
    as_json: Annotated[bool, Option("--json", help="Short for --format json.")] = False,
    diff: Annotated[
        str | None, Option(metavar="REV", help="Show only what differs from that commit.")
    ] = None,
) -> None:
    """Show where a result came from, back to the chains."""
    from slipfinder._study.audit.difference import as_lines, difference
    from slipfinder._study.audit.status import mark_outdated
    from slipfinder._study.audit.tree import ancestry, as_mermaid, as_text

    path = path.parent.resolve() / path.name
    _enter_study(path.parent)
    tree, as_json = ancestry(path.relative_to(Path.cwd())), as_json or form == LineageFormat.json
    try:
        mark_outdated(tree, _advised_plan())
    except SlipfinderError as error:  # the records stand on their own
        tell(f"warning: not compared with the params: {error}")
    if diff is not None:
        if faults := tree["jobs"][tree["root"]]["faults"]:
            tell(f"warning: this result is not that of today's params: {faults[0]}")
        found = difference(tree, diff)
        say(json.dumps(found, indent=1, default=str) if as_json else "\n".join(as_lines(found)))
    elif as_json:
        say(json.dumps(tree, indent=1))
    else:
        say(as_text(tree) if form == LineageFormat.text else as_mermaid(tree))


def verify() -> None:
    """Check every result. Exits with 1 if any is missing, altered or stale."""
    from slipfinder._study.audit.tidy import faults
    from slipfinder._study.store.freshness import Freshness

    _enter_study(Path.cwd())
    jobs = list(_advised_plan().jobs.values())
    if found := faults(jobs, Freshness()):
        say("\n".join(map(str, found)))
        tell(
            "'slipfinder restore' brings back what is damaged or missing. 'slipfinder status' says "
            "why the rest is out of date, and 'snakemake' computes it."
        )
        raise typer.Exit(1)
    say(f"The results of all {len(jobs)} jobs are intact and current.")


def restore() -> None:
    """Bring back the results that are damaged or missing, and touch nothing else."""
    from slipfinder._study.audit import tidy
    from slipfinder._study.store.freshness import Freshness

    _enter_study(Path.cwd())
    _refuse_while_running()
    plan = _advised_plan()
    for path in (restored := tidy.restore(plan)):
        say(path)
    tell(f"restored {len(restored)} files")
    if left := tidy.faults(list(plan.jobs.values()), Freshness()):
        tell(
            f"{len(left)} jobs are still not current. After 'dvc fetch', this finds what a remote "
            "holds too; 'snakemake' computes the rest."
        )


def prune(
    delete: Annotated[
        bool, Option("--delete", help="Remove them, instead of listing them.")
    ] = False,
) -> None:
    """List the outputs that no run refers to."""
    from slipfinder._study.audit.tidy import remove, unused_files
    from slipfinder._study.tools.folder import is_upgraded

    _enter_study(Path.cwd())
    if delete:
        _refuse_while_running()
        if not is_upgraded():  # or shards that `keep` could adopt might look unused
            raise SlipfinderError(_OLDER)
    paths = unused_files(_advised_plan())
    megabytes = sum(path.stat().st_size for path in paths) / 1e6
    for path in paths:
        say(path)
        if delete:
            remove(path)
    done = "removed" if delete else "unused; remove them with --delete" if paths else "unused"
    tell(f"{len(paths)} files ({megabytes:.1f} MB) {done}")


def keep(
    reason: Annotated[str, Option(help="Why they still hold. The lineage records it.")] = (
        "no reason given"
    ),
) -> None:
    """Keep the stored logits after a code change or an upgrade that leaves them valid."""
    from slipfinder._study.audit.adoption import keep_shards

    _enter_study(Path.cwd())
    _refuse_while_running()
    kept = keep_shards(load_plan(), reason)
    for job in kept:
        say(job.outputs[0])
    tell(f"kept {len(kept)} shards; one whose settings, inputs or prompts changed is never kept")


def upgrade() -> None:
    """Bring a study of any release up to date. Each file that is replaced is kept as FILE.old."""
    from slipfinder._study.tools.folder import upgrade_study

    _enter_study(Path.cwd())
    _refuse_while_running()
    say("\n".join(upgrade_study()) or "The study is up to date.")
    tell("To go on using shards from an earlier release, run 'slipfinder keep' before 'snakemake'.")


def _advised_plan() -> "Plan":
    """Shards that `keep` would adopt are named before anything else is said."""
    from slipfinder._study.audit.adoption import advice
    from slipfinder._study.store.freshness import Freshness

    plan = load_plan()
    if note := advice(plan, Freshness(plan.checksums)):
        tell(f"note: {note}")
    return plan


def _enter_study(start: Path) -> None:
    for folder in (start, *start.parents):
        if (folder / "params.yaml").is_file():
            return os.chdir(folder)
    raise SlipfinderError(f"{start}: not in a study folder: no params.yaml here or above")


def _refuse_while_running() -> None:
    from slipfinder._study.audit.tidy import is_running

    if is_running():
        raise SlipfinderError(
            "a pipeline is running in this folder; wait for it, or if it was killed, "
            "run 'snakemake --unlock'"
        )
