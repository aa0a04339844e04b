"""Fresh copies of the user's folder, none of which outlives us."""

import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from slipfinder._errors import SlipfinderError

MOST_FILES, MOST_BYTES = 50_000, 1 << 30
_OF_AN_ENVIRONMENT = {"pyvenv.cfg", "conda-meta"}
_IS_A_WORKTREE = (
    "it points at a repository outside this folder, to which every run could commit; "
    "run from a plain clone"
)
# The system closes the pipe however we end. Then the agents have five seconds left.
_JANITOR = 'trap "" INT TERM HUP; read -r _; sleep 6; chmod -R u+rwx "$0"; rm -rf "$0"'


@dataclass(frozen=True)
class Workspaces:
    source: Path
    root: Path
    left_out: Collection[Path]

    @contextmanager
    def fresh(self) -> Iterator[Path]:
        """A copy, alone in a folder of its own."""
        parent = Path(tempfile.mkdtemp(dir=self.root))
        try:
            copy = parent / (self.source.name or "root")
            self._fill(copy)
            yield copy
        finally:
            _remove(parent)

    def _fill(self, copy: Path) -> None:
        """Installed packages are linked, since a copy of them would be slow and would not work."""
        files = size = 0
        waiting = [(self.source, copy)]
        while waiting:
            folder, target = waiting.pop()
            target.mkdir()
            for entry in os.scandir(folder):
                path, new = Path(entry.path), target / entry.name
                if path in self.left_out or path == self.root or _is_our_output(entry):
                    continue
                if entry.name == ".git" and self._points_elsewhere(path):
                    if folder == self.source:
                        raise SlipfinderError(f"{path}: {_IS_A_WORKTREE}")
                    continue
                if entry.is_symlink():
                    new.symlink_to(self._link_for(path, copy))
                elif entry.is_dir() and _holds_packages(path):
                    new.symlink_to(path)
                elif entry.is_dir():
                    waiting.append((path, new))
                elif entry.is_file():
                    files, size = files + 1, size + entry.stat().st_size
                    self._refuse_past_the_limits(files, size)
                    shutil.copy2(path, new)

    def _link_for(self, link: Path, copy: Path) -> Path:
        """A link into the folder leads into the copy. Any other still leads where it did."""
        end = link.resolve()
        return copy / end.relative_to(self.source) if end.is_relative_to(self.source) else end

    def _points_elsewhere(self, git: Path) -> bool:
        """A worktree's `.git` only points at its repository, and its copy would point there too."""
        named = git.read_text(errors="replace").removeprefix("gitdir:") if git.is_file() else ".git"
        target = Path(named.strip())
        is_inside = (git.parent / target).resolve().is_relative_to(self.source)
        return target.is_absolute() or not is_inside

    def _refuse_past_the_limits(self, files: int, size: int) -> None:
        if files > MOST_FILES or size > MOST_BYTES:
            raise SlipfinderError(
                f"{self.source}: each run gets a copy of this folder, which is past the limit of "
                f"{MOST_FILES:,} files or 1 GB; run from a smaller one, and link to large data"
            )


def _is_our_output(entry: os.DirEntry[str]) -> bool:
    """Whether the shell made it for what we print, as with `> slips.jsonl`."""
    with suppress(OSError):
        return any(os.path.samestat(entry.stat(), os.fstat(stream)) for stream in (1, 2))
    return False


def _holds_packages(folder: Path) -> bool:
    return folder.name == "node_modules" or any((folder / n).exists() for n in _OF_AN_ENVIRONMENT)


@contextmanager
def workspaces(left_out: Collection[Path] = ()) -> Iterator[Workspaces]:
    root = Path(tempfile.mkdtemp(prefix="slipfinder-")).resolve()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    words = ["sh", "-c", _JANITOR, str(root)]
    with subprocess.Popen(words, stdin=subprocess.PIPE, start_new_session=True, **quiet) as janitor:  # type: ignore[call-overload]
        try:
            yield Workspaces(Path.cwd().resolve(), root, {path.resolve() for path in left_out})
        finally:
            _remove(root)
            janitor.kill()


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for parent, folders, _ in os.walk(folder):  # an agent can leave folders that are read-only
        for each in (Path(parent, name) for name in folders):
            with suppress(OSError):
                if not each.is_symlink():
                    each.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)
