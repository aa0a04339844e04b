"""`slipfinder causes` and `slipfinder compare`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from slipfinder._cli import options
from slipfinder._cli.outputs import PAGE, refuse_to_overwrite
from slipfinder._cli.terminal import say, say_bound, tell
from slipfinder._errors import PendingError, SlipfinderError
from slipfinder._files import Json

if TYPE_CHECKING:
    from slipfinder._evaluate.decisions.naming import Cause
    from slipfinder._formats.verdicts import Verdict
    from slipfinder._report.decisions import Decision

Lines = Annotated[Path, Argument(help="Lines of 'locate --json' or 'bisect --json'.")]
CausesFile = Annotated[
    Path | None,
    Option(
        "--causes",
        metavar="FILE",
        help="The causes that --model assigns. If the file is not there, it proposes and saves "
        "them. By default, NAME.causes.yaml beside the first input.",
    ),
]
Markdown = Annotated[
    bool,
    Option(
        "--markdown", help="Print Markdown, as for a pull request.", rich_help_panel=options.OUTPUT
    ),
]


class Gate(StrEnum):
    worse = "worse"


@options.with_shared
def causes(
    shared: options.OfModel,
    file: Lines,
    saved: CausesFile = None,
    as_json: options.AsJson = False,
    markdown: Markdown = False,
    html: options.Html = None,
) -> None:
    """Group the reasons into causes, and rank those by the failures that they may explain."""
    from slipfinder._evaluate.decisions.ranking import ranked
    from slipfinder._formats.verdicts import read_verdicts
    from slipfinder._report.decisions import of_causes

    refuse_to_overwrite(html, [file, saved], PAGE)
    verdicts = list(read_verdicts(file))
    found = ranked(verdicts, *_named(verdicts, shared, saved, file))
    _write(found, of_causes(found), as_json, markdown, html)


@options.with_shared
def compare(
    shared: options.OfModel,
    old: Lines,
    new: Lines,
    saved: CausesFile = None,
    as_json: options.AsJson = False,
    markdown: Markdown = False,
    html: options.Html = None,
    fail_on: Annotated[
        Gate | None, Option(case_sensitive=False, help="Exit with 1 if this is the verdict.")
    ] = None,
) -> None:
    """Pair two sets of runs by task, and say whether the pass rate and the causes changed."""
    from slipfinder._evaluate.decisions.change import Side, compared
    from slipfinder._formats.verdicts import read_verdicts
    from slipfinder._report.decisions import of_a_change

    refuse_to_overwrite(html, [old, new, saved], PAGE)
    before, after = list(read_verdicts(old)), list(read_verdicts(new))
    if fail_on and any(each.is_bisected for each in before + after):
        raise SlipfinderError(
            "--fail-on needs every run, and 'bisect' leaves out those that passed; "
            "compare the lines of 'locate --json'"
        )
    try:
        names, _ = _named(before + after, shared, saved, old)
    except PendingError as error:
        if fail_on:  # a gate that could not look must not pass
            raise SlipfinderError(f"there is no verdict yet, since {error}") from None
        raise
    found = compared(Side(before, names[: len(before)]), Side(after, names[len(before) :]))
    _write(found, of_a_change(found), as_json, markdown, html)
    if found["verdict"] == fail_on:
        raise Exit(1)


def _named(
    verdicts: list["Verdict"], shared: options.OfModel, saved: Path | None, source: Path
) -> tuple[list[str | None], list["Cause"]]:
    """Each verdict's cause, and the list of causes if a model chose among some."""
    from slipfinder._evaluate.decisions import naming
    from slipfinder._models.settings import ModelSettings
    from slipfinder._settings import validated

    plain, settings = list(map(naming.by_category, verdicts)), shared.model_settings()
    if saved and not settings:
        raise SlipfinderError("--causes needs --model, which assigns each run to one of them")
    if not settings or not any(plain):
        return plain, []
    model = shared.models.get(validated(ModelSettings, settings))
    path = saved or source.with_name(
        f"{source.name.split('.')[0].lstrip('-') or 'runs'}.causes.yaml"
    )
    if shared.dry_run:
        naming.rehearse(model, naming.load_causes(path) if path.exists() else [], verdicts)
        say_bound(shared.models, len(verdicts))
        raise Exit
    if not path.exists():
        naming.save_causes(path, naming.propose(model, verdicts))
    tell(f"The causes are those in {path}. Edit it, or delete it to have new ones proposed.")
    known = naming.load_causes(path)
    return naming.assign(model, known, verdicts), known


def _write(
    found: Json, decision: "Decision", as_json: bool, markdown: bool, html: Path | None
) -> None:
    from slipfinder._cli.show import show_decision
    from slipfinder._files import write_text

    if as_json:
        say(json.dumps(found, indent=1))
    elif markdown:
        say(decision.rendered("md").rstrip())
    else:
        show_decision(decision)
    if html:
        write_text(html, decision.rendered("html"))
        tell(f"Page: {html}")
