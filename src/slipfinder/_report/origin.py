"""Which code made a report, and the commands that make it again."""

import json
import re
import shlex
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from slipfinder._files import Json, digest, sha256
from slipfinder._git import git
from slipfinder._report.tables import Table

_PACKAGE = Path(__file__).resolve().parents[1]


class Origin(NamedTuple):
    tables: Sequence[Table]
    commands: Sequence[str]

    @property
    def install(self) -> str:
        return install_command()


def code_table() -> Table:
    sources = {str(path.relative_to(_PACKAGE)): sha256(path) for path in _PACKAGE.rglob("*.py")}
    row = [metadata.version("slipfinder"), _commit(), digest(sources)[:12]]
    return Table("The code", ["slipfinder", "Commit", "SHA-256 of its source"], [row])


def install_command() -> str:
    """The command that installs this code, from its checkout's address or from pip's."""
    remote = git("-C", str(_PACKAGE), "remote", "get-url", "origin") if _is_checkout() else None
    url = public_url(remote.decode().strip() if remote else _installed().get("url", ""))
    commit = "".join(f"@{found}" for found in re.findall(r"^[0-9a-f]{40}", _commit()))
    if url:
        return shlex.join(["pip", "install", f"git+{url}{commit}"])
    return f'pip install "git+${{REPO:?set REPO to the URL that you got slipfinder from}}{commit}"'


def public_url(url: str) -> str | None:
    """The URL with no password or token. None for a path of this machine."""
    if found := re.fullmatch(r"(https?)://(?:[^/]*@)?([^?#\s]+)(?:[?#].*)?", url):
        return f"{found[1]}://{found[2]}"
    found = re.fullmatch(r"ssh://git@(\S+)|git@([\w.-]+):(\S+)", url)
    return "ssh://git@" + "/".join(filter(None, found.groups())) if found else None


def copying(files: Sequence[str]) -> list[str]:
    """The commands that bring a user's own files into the working folder."""
    folder = '"${FROM:?set FROM to the folder that has these files}"'
    return [f"cp -R {folder}/{name} ./{name} &&" for name in map(shlex.quote, files)]


def _commit() -> str:
    """The commit of the checkout that this runs from, or that pip installed it from."""
    here = ("-C", str(_PACKAGE))
    if _is_checkout() and (commit := git(*here, "rev-parse", "HEAD")):
        is_edited = git(*here, "status", "--porcelain", ".")
        return commit.decode().strip() + (", with edits" if is_edited else "")
    return str(_installed().get("vcs_info", {}).get("commit_id", "not known"))


def _is_checkout() -> bool:
    return bool(git("-C", str(_PACKAGE), "ls-files", "__init__.py"))


def _installed() -> Json:
    """What pip noted, if it installed from a git URL."""
    source = json.loads(metadata.distribution("slipfinder").read_text("direct_url.json") or "{}")
    return dict(source) if "vcs_info" in source else {}
