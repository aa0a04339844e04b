"""Find a model's files, on disk or on the Hugging Face hub. This needs no torch."""

import json
from pathlib import Path

from huggingface_hub import errors, snapshot_download

from slipfinder._errors import SlipfinderError
from slipfinder._models.settings import LocalSettings

# Safetensors only, since other weights are pickles; and nothing from subfolders of exports.
_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken"]
_SKIPPED = ["*/*", "consolidated*"]


def fetch(settings: LocalSettings, weights: bool = True) -> Path:
    """The model's folder. A model that is already in the cache needs no network."""
    name, revision = settings.name, settings.revision
    files = (
        _FILES
        + (["*.safetensors"] if weights else [])
        + (["*.py"] if settings.trust_remote_code else [])
    )
    folder = settings.folder or _cached(name, revision, files, weights)
    folder = folder or _download(name, revision, files)
    if weights and not _is_complete(folder):
        raise SlipfinderError(f"model '{name}' has no config.json with safetensors weights")
    return folder


def _cached(name: str, revision: str | None, files: list[str], weights: bool) -> Path | None:
    try:
        folder = _snapshot(name, revision, files, offline=True)
    except (OSError, ValueError):
        return None
    is_whole = any(folder.glob("tokenizer*")) and (_is_complete(folder) or not weights)
    return folder if is_whole else None


def _download(name: str, revision: str | None, files: list[str]) -> Path:
    try:
        return _snapshot(name, revision, files, offline=False)
    except Exception as error:  # the hub's client passes on its HTTP library's errors too
        raise SlipfinderError(f"model '{name}': {_explain(error, revision)}") from error


def _snapshot(name: str, revision: str | None, files: list[str], offline: bool) -> Path:
    return Path(
        snapshot_download(
            name,
            revision=revision,
            allow_patterns=files,
            ignore_patterns=_SKIPPED,
            local_files_only=offline,
        )
    )


def _explain(error: BaseException, revision: str | None) -> str:
    if isinstance(error.__cause__, errors.HfHubHTTPError):
        error = error.__cause__
    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, errors.GatedRepoError):
        return "it is gated; accept its terms on huggingface.co, then set HF_TOKEN"
    if isinstance(error, errors.RevisionNotFoundError):
        return f"it has no revision '{revision}'; a revision belongs to one model"
    if isinstance(error, errors.HFValidationError) or status in (401, 403, 404):
        return (
            "no such folder, and the hub has no such model for you; check the name and the "
            "revision, or set HF_TOKEN if it is private or gated"
        )
    return (
        f"it is not in the cache, and the download failed ({type(error).__name__}); "
        "check the network, HF_HUB_OFFLINE and the free disk space"
    )


def _is_complete(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    parts = json.loads(index.read_bytes())["weight_map"].values() if index.exists() else ()
    return all(
        (folder / file).exists() for file in {"config.json", *(parts or ["model.safetensors"])}
    )
