"""Which code made a report, and the commands that make it again."""

import json
import shlex
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from slipfinder._lineage.checksums import sha256
from slipfinder._lineage.git import git
from slipfinder._lineage.job import digest
from slipfinder._report.tables import Table

_PACKAGE = Path(__file__).resolve().parents[1]


class Origin(NamedTuple):
    tables: Sequence[Table]
    commands: Sequence[str]


def code_table() -> Table:
    sources = {str(path.relative_to(_PACKAGE)): sha256(path) for path in _PACKAGE.rglob("*.py")}
    row = [metadata.version("slipfinder"), _commit(), digest(sources)[:12]]
    return Table("The code", ["slipfinder", "Commit", "SHA-256 of its source"], [row])


def copying(files: Sequence[str]) -> list[str]:
    """The commands that bring a user's own files into the working folder."""
    folder = '"${FROM:?set FROM to the folder that has these files}"'
    return [f"cp -R {folder}/{name} ./{name}" for name in map(shlex.quote, files)]


def _commit() -> str:
    """Of the checkout that it runs from, or that pip installed it from."""
    here = ("-C", str(_PACKAGE))
    if git(*here, "ls-files", "__init__.py") and (commit := git(*here, "rev-parse", "HEAD")):
        is_edited = git(*here, "status", "--porcelain", ".")
        return commit.decode().strip() + ", with edits" * bool(is_edited)
    source = json.loads(metadata.distribution("slipfinder").read_text("direct_url.json") or "{}")
    return str(source.get("vcs_info", {}).get("commit_id", "not known"))
