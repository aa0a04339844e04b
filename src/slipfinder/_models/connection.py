"""Requests to an OpenAI-compatible server: its key, its errors, and the options that it rejects."""

import json
import os
import re
import time
import warnings
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import openai

from slipfinder._config.models import Compute, ServedSettings
from slipfinder._errors import SlipfinderError, SlipfinderWarning, UnfitModelError
from slipfinder._files import Json

PREFILL_OPTIONS = {"continue_final_message": True, "add_generation_prompt": False}
_RETRIES = 5
_CLIENT_WAITS, _LONGEST_WAIT = 120, 3600  # seconds of Retry-After; the client honours the first
_LEAST_KEY = 8  # characters; a shorter key is a placeholder, not a secret to hide
_EXTENSIONS = {"chat_template_kwargs", *PREFILL_OPTIONS}
_OPTIONAL = {*_EXTENSIONS, "max_tokens", "temperature", "seed", "stop"}
_RENAMED = {"max_tokens": "max_completion_tokens"}
_UNSUPPORTED = re.compile(
    r"unrecognized|unsupported|unknown|unexpected|not (?:support|permit|allow)|extra.forbidden",
    re.IGNORECASE,
)


class Connection:
    def __init__(self, settings: ServedSettings, compute: Compute) -> None:
        self.settings, self.timeout = settings, compute.timeout
        self._key = os.environ.get(settings.key_env, "").strip() or "none"
        self._client = openai.OpenAI(base_url=settings.url, api_key=self._key, max_retries=_RETRIES)
        is_openai = urlsplit(settings.url).hostname == "api.openai.com"
        self.rejected = {*_EXTENSIONS, "max_tokens"} if is_openai else set[str]()

    def send(self, body: Json) -> Json:
        """An option that the server has once rejected is never sent again."""
        waits = 0
        while True:
            sent = self._accepted(body)
            try:
                return self._post(sent, self.timeout + body["max_tokens"])  # a second a token
            except openai.APIStatusError as error:
                if named := _rejected_in(error) & sent.keys():
                    self.rejected |= named
                elif (wait := _retry_after(error)) > _CLIENT_WAITS and waits < _RETRIES:
                    waits += 1
                    self._wait(wait)
                else:
                    raise self._failure(error) from None
            except openai.APITimeoutError:
                raise self.refusal("no answer in time; a study can raise compute.timeout") from None
            except openai.APIConnectionError:
                raise self.refusal("no connection; is it running?") from None
            except (ValueError, TypeError):
                raise self.refusal("its answer is not JSON; does the URL end in /v1?") from None

    def refusal(self, cause: str, kind: type[SlipfinderError] = UnfitModelError) -> SlipfinderError:
        safe = cause.replace(self._key, "[key]") if len(self._key) >= _LEAST_KEY else cause
        return kind(f"server {self.settings.url}, model '{self.settings.name}': {safe[:500]}")

    def _accepted(self, body: Json) -> Json:
        rejected = set(self.rejected if "messages" in body else self.rejected - {"max_tokens"})
        renamed = {new: body[old] for old, new in _RENAMED.items() if old in rejected}
        return {key: value for key, value in body.items() if key not in rejected} | renamed

    def _post(self, body: Json, timeout: float) -> Json:
        options: Any = {"model": self.settings.name, "extra_body": body, "timeout": timeout}
        if "messages" in body:
            chat = self._client.chat.completions.with_raw_response
            return dict(json.loads(chat.create(messages=body["messages"], **options).text))
        plain = self._client.completions.with_raw_response
        return dict(json.loads(plain.create(prompt=body["prompt"], **options).text))

    def _wait(self, seconds: float) -> None:
        if seconds > _LONGEST_WAIT:
            raise self.refusal(f"it asks for a wait of {seconds / 3600:.1f} hours; try again then")
        message = f"the server asks for a wait of {seconds:.0f} s; waiting"
        warnings.warn(message, SlipfinderWarning, stacklevel=2)
        time.sleep(seconds)

    def _failure(self, error: openai.APIStatusError) -> SlipfinderError:
        if error.status_code in (401, 403):
            return self.refusal(f"it refuses the key in ${self.settings.key_env}")
        is_this_request = error.status_code in (400, 413, 422)  # such as a prompt that is too long
        kind = SlipfinderError if is_this_request else UnfitModelError
        return self.refusal(f"status {error.status_code}: {error.body}", kind)


def _rejected_in(error: openai.APIStatusError) -> set[str]:
    """The options that an error names as unsupported. The word 'stop' could be prose."""
    if error.status_code not in (400, 422) or not _UNSUPPORTED.search(said := str(error.body)):
        return set()
    if error.param in _OPTIONAL:
        return {error.param}
    return _OPTIONAL & {*re.findall(r"\w+_\w+", said), *re.findall(r"['\"`](\w+)['\"`]", said)}


def _retry_after(error: openai.APIStatusError) -> float:
    given = error.response.headers.get("retry-after", "") if error.status_code in (429, 503) else ""
    with suppress(ValueError):
        return float(given)
    with suppress(ValueError):
        return parsedate_to_datetime(given).timestamp() - time.time()
    return 0
