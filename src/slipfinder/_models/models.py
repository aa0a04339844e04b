"""`Models`: what a command, an API call or a job gets its models from."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from threading import Lock, RLock
from typing import TYPE_CHECKING, Any, NamedTuple

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json
from slipfinder._models.base import LOCAL_ROOM, SERVED_ROOM, Model
from slipfinder._models.cache import Cache, Store, cache_folder, stamps
from slipfinder._models.dry import DryModel
from slipfinder._models.managed import ManagedModel
from slipfinder._models.meter import Meter
from slipfinder._models.settings import (
    BACKENDS,
    Compute,
    LocalSettings,
    ModelSettings,
    ServedSettings,
)

if TYPE_CHECKING:
    from slipfinder._models.served.batch_files import Outbox

# A study's last word on a model before it is loaded: the settings to use, and facts to record.
Prepare = Callable[[ModelSettings], tuple[ModelSettings, Json]]


class Resident(NamedTuple):
    backend: Model
    turn: AbstractContextManager[object]  # its engine has one cache, so threads take turns


class Backends:
    """What is slow to get, and holds no setting of any one call: weights, and servers' dialects.

    Several `Models` can share it, so that the shards of a job or a user's loop load a model once.
    """

    def __init__(self, most: int | None = None) -> None:
        self._most, self._lock = most, Lock()
        self._loaded: dict[object, Resident] = {}
        self.dialects: dict[object, Any] = {}  # which the served backend fills

    def local(self, settings: LocalSettings, compute: Compute) -> Resident:
        key = settings, compute, repr(stamps(settings)) if settings.folder else None
        with self._lock:
            if not (loaded := self._loaded.pop(key, None)):
                if len(self._loaded) == self._most:
                    del self._loaded[next(iter(self._loaded))]  # the one used longest ago
                backend = import_module(BACKENDS[settings.backend]).load(settings, compute)
                loaded = Resident(backend, RLock())
            self._loaded[key] = loaded
        return loaded


@dataclass
class Models:
    """Owns the models, the cache, the meter and the limits. Every request passes through it."""

    compute: Compute = field(default_factory=Compute)
    cache: Path | None = None  # the folder of replies
    reads_cache: bool = True
    needs_logprobs: bool = False  # so a reply without them has failed, and is not kept
    meter: Meter = field(default_factory=Meter)
    is_dry: bool = False  # so no model is asked, and the meter gets the most that each could take
    outbox: "Outbox | None" = None  # makes it a batch: no server is asked, and this grows
    backends: Backends = field(default_factory=Backends)
    prepare: Prepare | None = None
    _given: dict[ModelSettings, Model] = field(default_factory=dict)

    def get(self, settings: ModelSettings) -> Model:
        if settings not in self._given:
            self._given[settings] = self._managed(settings)
        return self._given[settings]

    def restarted(self, settings: ModelSettings, top_k: int = 20) -> Model:
        """The model as if just loaded, so that no shard depends on the one before it."""
        model = self.get(settings)
        model.restart(top_k=top_k)
        return model

    def dropped_options(self) -> dict[str, list[str]]:
        """By model, the options that its server rejected, and that were then left out."""
        about = (model.describe() for model in self._given.values())
        return {each["model"]: each["dropped"] for each in about if "dropped" in each}

    def _managed(self, named: ModelSettings) -> Model:
        if self.is_dry:
            room = LOCAL_ROOM if isinstance(named, LocalSettings) else SERVED_ROOM
            return DryModel(self._store(named), self.meter, room, named)
        if self.outbox and isinstance(named, ServedSettings):
            from slipfinder._models.served.batches import BatchModel

            store = self._store(named)
            assert store
            return BatchModel(named, store, self.outbox, self.meter)
        settings, facts = self.prepare(named) if self.prepare else (named, {})
        if isinstance(settings, LocalSettings):
            backend, turn = self.backends.local(settings, self.compute)
            return ManagedModel(backend, self._store(settings), self.meter, turn, facts)
        if not settings.url:
            raise SlipfinderError(
                f"model '{settings.name}': only a study's jobs start a server; "
                "start it yourself, and give its 'url' in place of 'serve'"
            )
        load = import_module(BACKENDS[settings.backend]).load
        served = load(settings, self.compute, meter=self.meter, dialects=self.backends.dialects)
        serving = served.serving() if self.cache else None
        return ManagedModel(served, self._store(settings, serving), self.meter, None, facts)

    def _store(self, settings: ModelSettings, serving: Json | None = None) -> Store | None:
        if not self.cache:
            return None
        store = Store(self.cache, {}, self.reads_cache, self.needs_logprobs)
        return store.for_model(settings, serving)


# Only weights and dialects outlast a call from Python, so that a loop over problems is quick.
_RECENT = Backends(most=2)


def for_one_call(cache: Cache = None) -> Models:
    """The models of one call of the Python API, with a cache and a meter of its own."""
    return Models(cache=cache_folder(cache), backends=_RECENT)
