"""The `slipfinder` command. Commands import what they need when run, so that all start fast."""

import atexit
import gc
import io
import logging
import os
import sys
import warnings
from typing import Annotated

import typer

from slipfinder._cli import annotate, bisect, decide, export, jobs, locate, redo, study, traces
from slipfinder._cli.terminal import say, tell
from slipfinder._errors import SlipfinderError, naming_what_to_install

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (
    locate.locate,
    bisect.bisect,
    decide.causes,
    decide.compare,
    redo.repair,
    annotate.annotate,
    traces.evaluate,
    traces.calibrate,
    export.export,
):
    app.command(rich_help_panel="Traces")(command)
for upkeep in (
    study.init,
    study.prompt,
    study.status,
    study.lineage,
    study.verify,
    study.restore,
    study.prune,
    study.keep,
    study.upgrade,
):
    app.command(rich_help_panel="Studies")(upkeep)
for hidden in (jobs.job, jobs.download, jobs.keys, jobs.check):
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


def main(arguments: list[str] | None = None) -> None:
    # Importing torch makes millions of lasting objects. Collecting among them, on the way in and
    # at exit, is a quarter of a short job.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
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
