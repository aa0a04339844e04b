"""What git knows of the current folder. One without git knows nothing."""

import subprocess
from pathlib import Path


def git(*arguments: str) -> bytes | None:
    try:
        return subprocess.run(["git", *arguments], capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None


def describe() -> str | None:
    found = git("describe", "--always", "--dirty", "--abbrev=40", "--exclude=*")
    return found.decode().strip() if found else None


def commit_of(revision: str) -> str | None:
    found = git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return found.decode().strip() if found else None


def committed(path: Path, commit: str = "HEAD") -> bytes | None:
    return git("show", f"{commit}:./{path.as_posix()}")
