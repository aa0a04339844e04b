"""How a result differs from the one that a commit recorded."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from slipfinder import _git
from slipfinder._errors import SlipfinderError
from slipfinder._files import Json
from slipfinder._report.summary import summary
from slipfinder._study.audit.causes import Difference, changes
from slipfinder._study.load import PARAMS

_METRICS = Path("reports/metrics.json")
_OF_A_MODEL = ("revision", "dtype", "device", "engine")


def difference(tree: Json, revision: str) -> Json:
    """For each part, its changes; or None where one side is not to be had."""
    if not (commit := _git.commit_of(revision)):
        raise SlipfinderError(f"--diff: git knows no commit '{revision}' here")
    records = _records_at(commit, tree["root"])
    old, new = _facts(records), _facts(tree["jobs"].values())
    pairs: dict[str, tuple[Any, Any]] = {
        "params": (_params(_git.committed(PARAMS, commit)), _params(PARAMS.read_bytes())),
        **{part: (old[part] if records else None, new[part]) for part in new},
        "figures": (
            _figures(_git.committed(_METRICS, commit)),
            _figures(_METRICS.read_bytes() if _METRICS.exists() else None),
        ),
    }
    if not all("modules" in record for record in (*records, *tree["jobs"].values())):
        pairs["code"] = _by_stage(records), _by_stage(tree["jobs"].values())
    found = {
        part: None if None in pair else [change._asdict() for change in changes(*pair)]
        for part, pair in pairs.items()
    }
    return {"version": 1, "output": tree["output"], "commit": commit, "changes": found}


def _records_at(commit: str, root: str) -> list[Json]:
    """A commit's records, from DVC's cache or its remote. Empty unless they are all there."""
    from dvc.api import DVCFileSystem
    from dvc.exceptions import DvcException

    with suppress(DvcException, OSError, ValueError):
        files, waiting, found = DVCFileSystem(rev=commit), [root], dict[str, Json]()
        while waiting:
            if (at := waiting.pop()) not in found:
                found[at] = json.loads(files.read_bytes(at))
                waiting += found[at]["needs"]
        return list(found.values())
    return []


def _facts(records: Iterable[Json]) -> Json:
    seen = {
        part: defaultdict[str, set[str]](set) for part in ("code", "files", "models", "libraries")
    }
    for record in records:
        ran = record["ran"]
        engine = ran.get("engine_code")
        used = {f"{ran.get('model')}.{fact}": ran.get(fact) for fact in _OF_A_MODEL}
        parts = {
            "code": record.get("modules", {}) | ({"the engine": engine} if engine else {}),
            "files": {name: checksum[:12] for name, checksum in record["files"].items()},
            "models": {key: value for key, value in used.items() if value},
            "libraries": ran["libraries"],
        }
        for part, values in parts.items():
            for key, value in values.items():
                seen[part][key].add(str(value))
    return {p: {key: ", ".join(sorted(v)) for key, v in each.items()} for p, each in seen.items()}


def _by_stage(records: Iterable[Json]) -> Json | None:
    """Older records do not name their modules."""
    return {record["stage"]: record["code"][:12] for record in records} or None


def _params(content: bytes | None) -> Any:
    with suppress(yaml.YAMLError):
        return content and yaml.safe_load(content)
    return None


def _figures(content: bytes | None) -> Json | None:
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        return summary(json.loads(content or ""))
    return None


def as_lines(found: Json) -> Iterator[str]:
    yield f"{found['output']}, from commit {found['commit'][:12]} to now:"
    for part, changed in found["changes"].items():
        if changed is None:
            yield f"{part}: not known without that commit's files; try 'dvc fetch --all-commits'"
        else:
            yield f"{part}:" + (" the same" if not changed else "")
            yield from (f"  {Difference(**change)}" for change in changed)
