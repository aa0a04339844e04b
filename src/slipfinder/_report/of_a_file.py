"""The report of one file, for `slipfinder evaluate`."""

from pathlib import Path

from slipfinder._report.method_table import write_methods
from slipfinder._report.origin import Origin, code_table, copying
from slipfinder._report.pages import RunResult, write_report
from slipfinder._report.tables import Table


def save(
    folder: Path, name: str, result: RunResult, source: list[str], command: str, files: list[str]
) -> Path:
    """Write the report of one file, whose name and checksum are `source`.

    `command` makes it again, in a folder with the `files`.
    """
    from slipfinder._report.figures import write_figures

    write_figures(folder / "figures" / name, result.metrics)
    manifest = Table("Artifact manifest", ["File", "SHA-256"], [source])
    commands = [*copying(files), command]
    write_methods(folder, {name: result.metrics})
    write_report(folder, {name: result}, Origin([code_table(), manifest], commands))
    return folder / "report.html"
