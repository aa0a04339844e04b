"""The variables that tell a client where its provider is."""

import os
import re
from pathlib import Path

from slipfinder._errors import SlipfinderError
from slipfinder._files import is_web_address

# The first of each is the provider's own. LangChain and LiteLLM read the others.
_PROVIDERS = {
    ("OPENAI_BASE_URL", "OPENAI_API_BASE"): "https://api.openai.com/v1",
    ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_API_URL"): "https://api.anthropic.com",
    ("GOOGLE_GEMINI_BASE_URL",): "https://generativelanguage.googleapis.com",
    ("GEMINI_API_BASE",): "https://generativelanguage.googleapis.com/v1beta",
}
VARIABLES = [name for names in _PROVIDERS for name in names]


def upstreams() -> dict[str, str]:
    """Where each variable points now."""
    found: dict[str, str] = {}
    for names, default in _PROVIDERS.items():
        given = {name: url for name in names if (url := os.environ.get(name, "").strip())}
        for name, url in given.items():
            if not is_web_address(url):
                raise SlipfinderError(f"{name} should be an http or https URL, with no password")
        if not given:
            _refuse_a_url_in_a_file(names)
        usual = next(iter(given.values()), default)
        found |= {name: given.get(name, usual).rstrip("/") for name in names}
    return found


def _refuse_a_url_in_a_file(names: tuple[str, ...]) -> None:
    """Our variable would override it, and so send the agent's key to the provider's own host."""
    setting = re.compile(rf"^\s*(?:export\s+)?({'|'.join(names)})\s*=\s*\S", re.MULTILINE)
    for file in (folder / ".env" for folder in (Path.cwd(), *Path.cwd().parents)):
        is_readable = os.access(file, os.R_OK) and file.is_file()
        if is_readable and (found := setting.search(file.read_text("utf-8-sig", "replace"))):
            raise SlipfinderError(
                f"{file} sets {found[1]}, but no file may choose where calls go; export it"
            )


def pointing_at(proxy: str) -> dict[str, str]:
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if direct != "*":
        direct = ",".join(filter(None, [direct, "127.0.0.1"]))
    return {name: f"{proxy}/{name}" for name in VARIABLES} | {
        "no_proxy": direct,
        "NO_PROXY": direct,
    }
