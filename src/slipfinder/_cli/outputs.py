"""A command replaces only a file of the kind that it writes, known by a mark near its start."""

import os
from collections.abc import Iterable
from pathlib import Path

from slipfinder._errors import SlipfinderError

CALIBRATION = b'"kind": "slipfinder calibration"'
BATCH = b'"custom_id"'
EXPORT = b'{"export_version": '
PAGE = b" slipfinder</title>"
_OF_A_REPORT: tuple[str, ...] = ("report.md", "metrics.json", "summary.json")
_OF_A_REPORT += tuple(f"methods.{kind}" for kind in ("csv", "tex", "svg", "pdf"))


def refuse_to_overwrite(output: Path | None, inputs: Iterable[Path | None], mark: bytes) -> None:
    if not output or not output.exists():
        return
    if output.is_dir():
        raise SlipfinderError(f"{output}: that is a folder; name a file to write")
    if any(path and path.exists() and path.samefile(output) for path in inputs):
        raise SlipfinderError(f"{output}: that is an input; name another file to write")
    if output.is_file() and os.access(output, os.R_OK):
        with output.open("rb") as file:
            if (start := file.read(1000)) and mark not in start:
                raise SlipfinderError(f"{output}: it holds something else; name a new place")


def refuse_to_overwrite_report(folder: Path, run: str, source: Path) -> None:
    """A report's other files bear no mark, so they are ours only beside its page."""
    refuse_to_overwrite(page := folder / "report.html", [source], PAGE)
    others = [*(folder / name for name in _OF_A_REPORT), *(folder / "figures" / run).glob("*")]
    for path in filter(Path.exists, others):
        if not page.exists() or (source.exists() and path.samefile(source)):
            raise SlipfinderError(f"{path}: it holds something else; name a new place")
