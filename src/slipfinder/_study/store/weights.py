"""Which weights a study's results came from, so that shards of two sets are never mixed."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json, digest, read_json, write_json
from slipfinder._models.settings import AbsentFolder, LocalSettings, ServedSettings, on_disk
from slipfinder._study.job import ROLES, AnyJob
from slipfinder._study.params import Params
from slipfinder._study.store import copies
from slipfinder._study.store.copies import stored_records


def with_absent_folders(params: Params) -> tuple[Params, list[str]]:
    """Stand in for each model's folder that is not here, by what stored results say that it held.

    Absent is not changed: results that were pulled without their checkpoint stay valid.
    """
    records, absent = cache(lambda: _newest_first(stored_records().values())), dict[str, None]()

    def replaced(part: Any) -> Any:
        if isinstance(part, LocalSettings):
            if not (stand_in := _stand_in(part, records)):
                return part
            absent[part.name] = None
            return stand_in
        if isinstance(part, BaseModel):
            return part.model_copy(update={key: replaced(value) for key, value in part})
        if isinstance(part, dict):
            return {key: replaced(value) for key, value in part.items()}
        return list(map(replaced, part)) if isinstance(part, list) else part

    return replaced(params), list(absent)


def _stand_in(model: LocalSettings, records: Callable[[], list[Json]]) -> AbsentFolder | None:
    if model.revision or model.loaded_files():
        return None
    for record, role in product(records(), ROLES):
        recorded = record["params"].get(role) or {}
        name = (recorded.get("tokenizer") or recorded).get("name", "")
        files = {
            path.partition("/")[2]: checksum
            for path, checksum in record["files"].items()
            if path.startswith(f"{role}/")
        }
        # Releases up to 0.3 recorded only a folder's last name.
        is_that_folder = _mark_of(model) in record["ran"].get("folders", [_mark_of(model)])
        if files and is_that_folder and Path(name).name == Path(model.name).name:
            return AbsentFolder(**dict(model), checksums=tuple(files.items()))
    return None


def folders_of(job: AnyJob) -> list[str]:
    """What a record says of the folders that its models lay in: a hash, and no path."""
    models = filter(None, map(on_disk, job.params.models.values()))
    return [_mark_of(model) for model in models if model.folder]


def _mark_of(model: LocalSettings) -> str:
    return digest(Path(model.name).as_posix())[:16]


def pinned(model: LocalSettings) -> LocalSettings:
    """The model at the revision that this study first used, unless the params name one."""
    if isinstance(model, AbsentFolder):
        raise SlipfinderError(
            f"there is no model in the folder '{model.name}', and this job needs it"
        )
    if model.revision or model.folder or model.backend != "transformers":
        return model
    from slipfinder._models.hub import fetch

    revision = _first_used(model.name, lambda: fetch(model, weights=False).name)
    return model.model_copy(update={"revision": revision})


def require_same_weights(model: ServedSettings) -> Json:
    """Refuse a server that has other weights than at its first use. Give the facts to record."""
    from slipfinder._models.served.serving import serving

    if model.revision or not (said := serving(model)):
        return {}
    now = digest(said)[:16]
    if _first_used(f"{model.name} at {model.url}", lambda: now) != now:
        raise SlipfinderError(
            f"{model.url} now has another '{model.name}' than this study's results came from; "
            "give the model a new 'revision' to compute them again"
        )
    return {"serving": now}


def refuse_a_mixture(records: Iterable[Json]) -> None:
    """Refuse inputs that come from two sets of weights, as they can after a pull."""
    seen: dict[str, str] = {}
    for name, weights in (pair for record in records for pair in _unpinned(record)):
        if seen.setdefault(name, weights) != weights:
            raise SlipfinderError(
                f"shards of '{name}' come from two sets of weights, {seen[name][:12]} and "
                f"{weights[:12]}; give the model a 'revision' to compute them from one"
            )


def _first_used(name: str, current: Callable[[], str]) -> str:
    """Records travel with the results. The mark serves jobs that start before any has ended."""
    mark = copies.own_store() / "pins" / f"{digest(name)[:16]}.json"
    if not mark.exists():
        used = (
            pair
            for record in _newest_first(stored_records().values())
            for pair in _unpinned(record)
        )
        weights = next((weights for of, weights in used if of == name), None) or current()
        write_json(mark, {"version": 1, "model": name, "weights": weights})
    return str(read_json(mark)["weights"])


def _unpinned(record: Json) -> Iterator[tuple[str, str]]:
    """Each model that the params give no revision, with the weights that it had in this job."""
    for role in ROLES:
        asked = record["params"].get(role)
        ran = record["ran"] if role == "model" else record["ran"].get(role, {})
        if (
            asked
            and not asked.get("revision")
            and (weights := ran.get("serving") or ran.get("revision"))
        ):
            yield (
                (f"{asked['name']} at {asked['url']}" if "url" in asked else asked["name"]),
                weights,
            )


def _newest_first(records: Iterable[Json]) -> list[Json]:
    return sorted(records, key=lambda record: record["ran"]["at"], reverse=True)
