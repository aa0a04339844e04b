"""The `slipfinder` command. Commands import what they need when run, so that all start fast."""

import atexit
import gc
import io
import logging
import os
import sys
import warnings
from typing import Annotated, Any

import typer

from slipfinder._cli import (
    annotate,
    bisect,
    decide,
    export,
    jobs,
    locate,
    record,
    redo,
    study,
    traces,
)
from slipfinder._cli.terminal import say, tell
from slipfinder._errors import SlipfinderError, naming_what_to_install

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
# Each group's commands, with the example that ends each one's help.
_COMMANDS: dict[str, dict[Any, str]] = {
    "Find the step": {
        locate.locate: "log.jsonl --check arithmetic --html page.html",
        record.record: "--tasks tasks.jsonl --out runs.jsonl -- python agent.py",
        bisect.bisect: "runs.jsonl -- python agent.py",
        redo.repair: "wrong.jsonl --model MODEL --field answer=gold",
    },
    "Act on the verdicts": {
        decide.causes: "located.jsonl --html causes.html",
        decide.compare: "old.jsonl new.jsonl --fail-on worse",
        annotate.annotate: "located.jsonl --to phoenix --url http://localhost:6006",
        export.export: "bisected.jsonl --format pairs --out pairs.jsonl",
    },
    "Work with labels": {
        traces.evaluate: "labels.jsonl --out report",
        traces.calibrate: "labels.jsonl --out fit.json",
    },
    "Run a study": {
        study.init: "my-study --preset smoke",
        study.prompt: "",
        study.status: "",
        study.lineage: "reports/report.html",
        study.verify: "",
        study.restore: "",
        study.prune: "--delete",
        study.keep: "",
        study.upgrade: "",
    },
}
for group, commands in _COMMANDS.items():
    for command, example in commands.items():
        epilog = f"Example: slipfinder {command.__name__} {example}"
        app.command(rich_help_panel=group, epilog=epilog)(command)
for hidden in (jobs.run, jobs.job):
    app.command(f"_{hidden.__name__}", hidden=True)(hidden)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"slipfinder {version('slipfinder')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find the step where a language model's reasoning first went wrong."""


def _skip_the_last_collection() -> None:
    if "triton" not in sys.modules:  # whose bindings would report each object as a leak
        gc.freeze()


def main(arguments: list[str] | None = None) -> None:
    # Importing torch makes millions of lasting objects. Collecting among them, on the way in and
    # at exit, is a quarter of a short job.
    gc.set_threshold(100_000)
    atexit.register(_skip_the_last_collection)
    logging.basicConfig(format="%(message)s")
    warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with naming_what_to_install():
            _run(arguments)
    except SlipfinderError as error:
        tell(f"error: {error}")
        raise SystemExit(2) from None


def _run(arguments: list[str] | None) -> None:
    """Output that cannot be written must not end in status 1, which says that a slip was found."""
    try:
        try:
            app(arguments, prog_name="slipfinder")
        finally:
            sys.stdout.flush()
    except OSError as error:
        if error.filename:
            raise SlipfinderError(f"{error.filename}: {error.strerror}") from None
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try again as it exits
        if isinstance(error, BrokenPipeError):
            raise SystemExit(141) from None
        raise SlipfinderError(f"cannot write the output: {error.strerror or error}") from None
