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
    from slipfinder._api.deciding import NameCauses
    from slipfinder._decide.naming import Naming
    from slipfinder._decide.runs import Run
    from slipfinder._report.decisions import Decision

Lines = Annotated[Path, Argument(help="Runs, or the lines of 'locate --json' or 'bisect --json'.")]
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


class FailOn(StrEnum):
    worse = "worse"


@options.with_shared
def causes(
    shared: options.OfModel,
    file: Lines,
    saved: CausesFile = None,
    as_json: options.AsJson = False,
    markdown: Markdown = False,
    html: options.Html = None,
    fields: options.Fields = None,
    format: options.FormatName = None,
) -> None:
    """Group the reasons into causes, and rank those by the failures that they may explain."""
    from slipfinder._api.deciding import causes_of, runs_in
    from slipfinder._report.decisions import of_causes

    refuse_to_overwrite(html, [file, saved], PAGE)
    settings = options.Shared(fields=fields, format=format).settings()
    runs = runs_in(file, settings, keeps_lines=bool(html))
    found = causes_of(runs, _namer(shared, saved, file))
    _write(found, of_causes(found, runs), as_json, markdown, html)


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
        FailOn | None,
        Option(
            case_sensitive=False,
            help="Exit with 1 if this is the verdict, and with 2 if missing runs could make it so.",
        ),
    ] = None,
    tolerate: Annotated[
        float | None,
        Option(metavar="POINTS", help="Exit with 0 only if a larger fall is ruled out."),
    ] = None,
    fields: options.Fields = None,
    format: options.FormatName = None,
) -> None:
    """Pair two sets of runs by task, and say whether the pass rate and the causes changed."""
    from slipfinder._api.deciding import change_between, runs_in
    from slipfinder._report.decisions import of_a_change

    refuse_to_overwrite(html, [old, new, saved], PAGE)
    is_gate = bool(fail_on) or tolerate is not None
    settings = options.Shared(fields=fields, format=format).settings()
    before, after = (runs_in(file, settings, keeps_lines=bool(html)) for file in (old, new))
    if is_gate and shared.dry_run:
        raise SlipfinderError("a dry run cannot pass a gate; drop --fail-on and --tolerate")
    name_causes = _namer(shared, saved, old)
    try:
        found = change_between(before, after, name_causes, tolerate)
    except PendingError as error:
        if is_gate:  # a gate that could not look must not pass
            raise SlipfinderError(f"there is no verdict yet, since {error}") from None
        raise
    _write(found, of_a_change(found, before, after), as_json, markdown, html)
    gates = [found] if is_gate else []
    if fail_on and tolerate is not None:  # both have to hold
        gates.append(change_between(before, after, _namer(options.OfModel(), None, old), None))
    for gate in gates:
        if gate["gate"] == "cannot-tell":
            raise SlipfinderError(f"the gate cannot pass. {gate['gate_reason']}")
        if gate["gate"] == "fail":
            tell(f"The gate fails. {gate['gate_reason']}")
            raise Exit(1)


def _namer(shared: options.OfModel, saved: Path | None, source: Path) -> "NameCauses":
    from slipfinder._decide import naming
    from slipfinder._models.settings import ModelSettings
    from slipfinder._settings import validated

    if not (settings := shared.model_settings()):
        if saved:
            raise SlipfinderError("--causes needs --model, which assigns each run to one of them")
        return naming.by_category_alone
    stem = source.name.split(".")[0].lstrip("-") or "runs"
    path = saved or source.with_name(f"{stem}.causes.yaml")

    def name_causes(runs: list["Run"]) -> "Naming":
        model = shared.models.get(validated(ModelSettings, settings))
        if shared.dry_run:
            naming.rehearse(model, naming.load_causes(path) if path.exists() else [], runs)
            say_bound(shared.models, len(runs))
            raise Exit
        if (named := naming.by_model(model, path, runs)).causes:
            tell(
                f"The causes are those in {path}. Edit it, or delete it to have new ones proposed."
            )
        return named

    return name_causes


def _write(
    found: Json, decision: "Decision", as_json: bool, markdown: bool, html: Path | None
) -> None:
    from slipfinder._cli.show import show_decision
    from slipfinder._files import write_text

    if as_json:
        say(json.dumps(found, indent=1))
    elif markdown:
        say(decision.markdown().rstrip())
    else:
        show_decision(decision)
    if html:
        write_text(html, decision.page())
        tell(f"Page: {html}")
