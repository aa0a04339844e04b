"""A study folder is a copy of the workflow, with a preset as its params."""

import shutil
import subprocess
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from slipfinder._errors import SlipfinderError, suggest
from slipfinder._files import atomic
from slipfinder._study.store.code import PACKAGE
from slipfinder._study.tools.dvc import PIPELINE, with_params
from slipfinder._study.tools.migration import migrate_shards

_WORKFLOW = (
    *("Snakefile", "dvc.yaml", ".dvcignore", ".dvc/config", ".dvc/.gitignore"),
    *("workflow", "rules", "envs", "slurm", "profiles"),
)
RULES_VERSION = 3  # as workflow/plan.smk states it
# A user's own settings are in these, so an upgrade only adds what they lack.
_SETTINGS = ("slurm/config.yaml", "profiles/default/config.yaml")
# What older profiles set, and would now keep Snakemake from seeing that a rule is stale.
_OUTDATED = {"rerun-triggers": "mtime", "ignore-incomplete": True}
_LISTS = (".gitignore", ".dvcignore", ".dvc/.gitignore")


def _source() -> Path:
    """The wheel carries the checkout's workflow; an editable install uses the checkout itself."""
    return PACKAGE / "_workflow" if (PACKAGE / "_workflow").is_dir() else PACKAGE.parents[1]


def presets() -> dict[str, Path]:
    named = {path.stem: path for path in sorted((_source() / "config").glob("*.yaml"))}
    return {"default": _source() / "params.yaml", **named}


def make_study(folder: Path, preset: str) -> None:
    if preset not in presets():
        raise SlipfinderError(f"unknown preset '{preset}'; {suggest(preset, presets())}")
    copies = {folder / "params.yaml": presets()[preset], **_copies(folder)}
    taken = [
        str(target)
        for target, path in copies.items()
        if target.is_symlink()
        or (target.exists() and (target.is_dir() or target.read_bytes() != _shipped(path)))
    ]
    if taken:
        raise SlipfinderError(f"would overwrite {', '.join(taken)}; nothing was written")
    for target, path in copies.items():
        _write(target, _shipped(path))
    if shutil.which("git") and not (folder / ".git").exists():  # DVC needs a repository
        subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)


def upgrade_study() -> Iterator[str]:
    """Bring the study in the working folder up to date, and say what was done to each file."""
    for target, source in _copies(Path()).items():
        if not target.exists():
            _write(target, _shipped(source))
            yield f"added: {target}"
        elif (new := _upgraded(target, source)) != target.read_bytes():
            spare = (target.with_name(f"{target.name}.old{n or ''}") for n in count())
            _write(old := next(path for path in spare if not path.exists()), target.read_bytes())
            _write(target, new)
            yield f"updated: {target}; the one before is now {old}"
    for link in filter(Path.is_symlink, Path().glob("workflow/inputs/*/*")):
        link.unlink()  # it may lead to the earlier installation
    if migrated := migrate_shards():
        yield f"migrated: {migrated} shards of questions"


def is_upgraded() -> bool:
    rules = Path("workflow/plan.smk")
    return not rules.exists() or f"version={RULES_VERSION}" in rules.read_text()


def _upgraded(target: Path, source: Path) -> bytes:
    own, shipped, name = target.read_bytes(), _shipped(source), target.as_posix()
    if target == PIPELINE and with_params(own.decode(errors="replace"), ()).encode() == shipped:
        return own
    if name in _LISTS:
        missing = [line for line in shipped.splitlines() if line not in own.splitlines()]
        return b"\n".join([own.rstrip(), *missing, b""]) if missing else own
    if name in _SETTINGS:
        try:
            settings = yaml.safe_load(own) or {}
        except yaml.YAMLError as error:
            raise SlipfinderError(f"{target}: not valid YAML: {error}") from None
        kept = {
            key: value for key, value in settings.items() if (key, value) not in _OUTDATED.items()
        }
        merged = _merged(yaml.safe_load(shipped), kept)
        return own if merged == settings else yaml.safe_dump(merged, sort_keys=False).encode()
    return own if name == ".dvc/config" else shipped


def _merged(shipped: Any, own: Any) -> Any:
    if not (isinstance(shipped, dict) and isinstance(own, dict)):
        return own
    return shipped | {key: _merged(shipped.get(key), value) for key, value in own.items()}


def _copies(folder: Path) -> dict[Path, Path]:
    """Each of the workflow's files, by its place in a study."""
    source = _source()
    paths = (path for name in _WORKFLOW for path in [source / name, *(source / name).rglob("*")])
    copies = {folder / path.relative_to(source): path for path in paths if _is_shipped(path)}
    return copies | {folder / ".gitignore": source / "workflow" / "gitignore"}


def _is_shipped(path: Path) -> bool:
    """The checkout is a study too, with its own links under workflow/inputs."""
    return path.is_file() and not path.is_symlink()


def _shipped(source: Path) -> bytes:
    """A file as a new study gets it, whose params may have other sections than the checkout's."""
    if source.name == PIPELINE.name:
        return with_params(source.read_text(), ()).encode()
    return source.read_bytes()


def _write(target: Path, content: bytes) -> None:
    with atomic(target) as scratch:
        scratch.write_bytes(content)
