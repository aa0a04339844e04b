"""Replies on disk, a file each. Renaming is all that two processes or two nodes need."""

import json
import os
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from slipfinder._errors import SlipfinderError, SlipfinderWarning
from slipfinder._files import Json, atomic, digest, read_json
from slipfinder._models.base import Generate, Passage, Score
from slipfinder._models.settings import LocalSettings, ModelSettings, ServedSettings, on_disk
from slipfinder._trace.thinking import said_in
from slipfinder._trace.trace import Token

_VERSION = 1


Cache = bool | str | os.PathLike[str] | None  # the default folder, or another, or none


def cache_folder(cache: Cache) -> Path | None:
    if cache is True:
        home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        return Path(home, "slipfinder", "replies")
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
    if request.schema:
        return passage.finished and "{" in said_in(passage.text)
    return True


def _keyed(request: Generate | Score) -> tuple[object, ...]:
    """The request as version 1 of the cache keys it, in which `top_p` is left out unless
    it cuts.
    """
    return request[:-1] if isinstance(request, Generate) and request.top_p == 1 else request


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
        paid = _read(self._path(request))
        if not (reply := paid or _read(self._file(self.batch_key(request)))):
            return None
        tokens = (Token(text, p, tuple(map(tuple, rest))) for text, p, rest in reply["tokens"])
        passage = Passage(**reply)._replace(tokens=tuple(tokens))
        # A batch's poor reply counts, so that the next batch holds the second try.
        return passage if not paid or _is_worth_keeping(request, passage) else None

    def batch_key(self, request: Generate | Score) -> str:
        """A batch service has no server to say what it holds, so the model's settings name it."""
        settings = {key: value for key, value in self.identity.items() if key != "serving"}
        return digest([_VERSION, "batch", settings, _keyed(request)])

    def put_by_key(self, key: str, passage: Passage) -> None:
        self._write(self._file(key), passage._asdict())

    def put(self, request: Generate | Score, passage: Passage) -> None:
        if _is_worth_keeping(request, passage) and (passage.tokens or not self.needs_logprobs):
            self._write(self._path(request), passage._asdict())

    def _write(self, path: Path, reply: Json | None) -> None:
        stored = {"version": _VERSION, "checksum": digest([path.stem, reply]), "reply": reply}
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


def _read(path: Path) -> Json | None:
    """A stored entry, or None if it is missing, damaged or of a later release."""
    with suppress(SlipfinderError, LookupError):
        stored = read_json(path, _VERSION)
        if stored["checksum"] == digest([path.stem, stored["reply"]]):
            return dict(stored["reply"])
    return None
