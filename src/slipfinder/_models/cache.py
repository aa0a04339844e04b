"""Replies on disk, a file each. Renaming is all that two processes or two nodes need."""

import json
import os
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from slipfinder._errors import SlipfinderError, SlipfinderWarning
from slipfinder._files import Json, atomic, cache_home, digest, read_json
from slipfinder._models.base import Generate, Passage, Score
from slipfinder._models.settings import LocalSettings, ModelSettings, ServedSettings, on_disk
from slipfinder._trace.thinking import said_in
from slipfinder._trace.trace import Token

_VERSION = 1  # of the keys
_STORED_VERSION = 2


Cache = bool | str | os.PathLike[str] | None  # the default folder, or another, or none


def cache_folder(cache: Cache) -> Path | None:
    if cache is True:
        return cache_home() / "replies"
    return Path(cache).expanduser() if cache else None


def stamps(settings: LocalSettings) -> list[object]:
    """What changes when other files come to lie under the same name."""
    if not settings.folder:
        from slipfinder._models.hub import fetch

        return [fetch(settings, weights=False).name]  # the commit
    paths = settings.loaded_files().values()
    return [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]


def _is_worth_keeping(request: Generate | Score, passage: Passage) -> bool:
    """Whether to store a reply. One that is empty or has failed may go better next time."""
    if passage.refusal or not passage.text.strip():
        return False
    if isinstance(request, Score):
        return True
    if not passage.finished and 0 < passage.written < request.limit:  # as by a filter
        return False
    if request.is_usable and not request.is_usable(said_in(passage.text)):
        return False
    if request.schema:
        return passage.finished and "{" in said_in(passage.text)
    return True


def _keyed(request: Generate | Score) -> tuple[object, ...]:
    """What is asked. Version 1 of the cache leaves out a `top_p` that cuts nothing."""
    if isinstance(request, Score):
        return request
    *usual, top_p, _ = request
    return (*usual,) if top_p == 1 else (*usual, top_p)


@dataclass(frozen=True)
class Store:
    """One model's replies. A file is named by a hash, and holds neither the request nor a key."""

    folder: Path
    identity: Json
    reads: bool = True
    needs_logprobs: bool = False

    def for_model(self, settings: ModelSettings, serving: Json | None) -> "Store":
        """A model is known by its settings, its files, and what its server says that it has.

        `serving` is None if the server was not reached. Then what it last said counts.
        """
        unset = {
            key for key in ("serve", "tokenizer", "options") if not getattr(settings, key, None)
        }
        identity = settings.model_dump(mode="json", exclude={"parameters", *unset})
        if (files := on_disk(settings)) and files.backend == "transformers":
            identity["files"] = stamps(files)
        if isinstance(settings, ServedSettings):
            if settings.serve:  # its port differs each time
                identity["url"] = ""
            last_said = self.folder / f"{digest(identity)}.json"
            known = _read(last_said) or {}
            if serving not in (None, known):
                self._write(last_said, serving)
            if said := known if serving is None else serving:
                identity["serving"] = said
        return replace(self, identity=identity)

    def get(self, request: Generate | Score) -> Passage | None:
        if not self.reads:
            return None
        for path in (self._path(request), self._file(self.batch_key(request))):
            reply = _read(path) or {}
            if "text" in reply and _is_worth_keeping(request, passage := as_passage(reply)):
                return passage
        return None

    def batch_key(self, request: Generate | Score) -> str:
        """A batch service has no server to say what it holds, so the model's settings name it."""
        settings = {key: value for key, value in self.identity.items() if key != "serving"}
        return digest([_VERSION, "batch", settings, _keyed(request)])

    def entry(self, key: str) -> Json:
        """What is stored under the key of a batch's line, or nothing."""
        return _read(self._file(key)) or {}

    def put_entry(self, key: str, entry: Json) -> None:
        self._write(self._file(key), entry)

    def put(self, request: Generate | Score, passage: Passage) -> None:
        if _is_worth_keeping(request, passage) and (passage.tokens or not self.needs_logprobs):
            self._write(self._path(request), passage._asdict())

    def _write(self, path: Path, reply: Json | None) -> None:
        stored = {
            "version": _STORED_VERSION,
            "checksum": digest([path.stem, reply]),
            "reply": reply,
        }
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            path.parent.mkdir(0o700, exist_ok=True)
            with atomic(path) as scratch:
                scratch.touch(0o600)
                scratch.write_text(json.dumps(stored))
        except (OSError, SlipfinderError):  # the reply is still of use
            message = f"replies cannot be kept in {self.folder}, so a rerun will ask again"
            warnings.warn(message, SlipfinderWarning, stacklevel=1)

    def _path(self, request: Generate | Score) -> Path:
        return self._file(
            digest([_VERSION, self.identity, type(request).__name__, _keyed(request)])
        )

    def _file(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.json"


def as_passage(reply: Json) -> Passage:
    tokens = map(Token.from_json, reply["tokens"])
    return Passage(**reply)._replace(tokens=tuple(tokens))


def _read(path: Path) -> Json | None:
    """A stored entry, or None if it is missing, damaged or of a later release."""
    with suppress(SlipfinderError, LookupError):
        stored = read_json(path, _STORED_VERSION)
        if stored["checksum"] == digest([path.stem, stored["reply"]]):
            return dict(stored["reply"])
    return None
