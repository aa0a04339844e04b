"""What a server says that it has under a model's name, since its weights can change."""

import json
from contextlib import suppress
from urllib.parse import urlsplit

from slipfinder._files import Json
from slipfinder._models.served.transport import Transport
from slipfinder._models.settings import ServedSettings

# These give the time of the request as the time at which a model was created.
_WITHOUT_A_DATE = ("vllm", "llamacpp", "sglang")
_FLEETING = ("permission", "status", "state", "object")


def serving(settings: ServedSettings) -> Json | None:
    """The model's entry in the server's list. Empty if it has none; None if it is not reached."""
    if _is_hosted(settings.url):
        return {}
    try:
        answer = Transport(settings).models()
    except OSError:
        return None
    if answer.status in (429, 500, 502, 503, 504):
        return None
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        listed = json.loads(answer.text)["data"]
        names = settings.name, f"{settings.name}:latest"
        # llama.cpp answers to any name with the one model that it has.
        (entry,) = listed if len(listed) == 1 else (e for e in listed if e["id"] in names)
        return {key: value for key, value in entry.items() if _is_lasting(key, entry)}
    return {}


def _is_hosted(url: str) -> bool:
    """A provider gives new weights a new name, and its list of models changes every week."""
    host = urlsplit(url).hostname or ""
    providers = ("openai.com", "anthropic.com", "googleapis.com", "azure.com", "openrouter.ai")
    return any(f".{host}".endswith(f".{provider}") for provider in providers)


def _is_lasting(key: str, entry: Json) -> bool:
    if key == "created":
        return entry.get("owned_by") not in _WITHOUT_A_DATE
    return key not in _FLEETING
