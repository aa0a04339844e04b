"""Make a study folder: a copy of the workflow, with a preset as its params."""

import shutil
import subprocess
from pathlib import Path

from slipfinder._errors import SlipfinderError, suggest
from slipfinder._files import atomic

_WORKFLOW = (
    *("Snakefile", "dvc.yaml", ".dvcignore", ".dvc/config", ".dvc/.gitignore"),
    *("workflow", "rules", "envs", "slurm", "profiles"),
)


def _source() -> Path:
    """The wheel carries the checkout's workflow; an editable install uses the checkout itself."""
    package = Path(__file__).resolve().parents[1]
    return package / "_workflow" if (package / "_workflow").is_dir() else package.parents[1]


def presets() -> dict[str, Path]:
    named = {path.stem: path for path in sorted((_source() / "config").glob("*.yaml"))}
    return {"default": _source() / "params.yaml", **named}


def make_study(folder: Path, preset: str) -> None:
    if preset not in presets():
        raise SlipfinderError(f"unknown preset '{preset}'; {suggest(preset, presets())}")
    source = _source()
    copies = {
        folder / "params.yaml": presets()[preset],
        folder / ".gitignore": source / "workflow" / "gitignore",
    }
    for name in _WORKFLOW:
        for path in filter(Path.is_file, [source / name, *(source / name).rglob("*")]):
            copies[folder / path.relative_to(source)] = path
    taken = [
        str(target)
        for target, path in copies.items()
        if target.is_symlink()
        or (target.exists() and (target.is_dir() or target.read_bytes() != path.read_bytes()))
    ]
    if taken:
        raise SlipfinderError(f"would overwrite {', '.join(taken)}; nothing was written")
    for target, path in copies.items():
        with atomic(target) as scratch:
            shutil.copyfile(path, scratch)
    if shutil.which("git") and not (folder / ".git").exists():  # DVC needs a repository
        subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
