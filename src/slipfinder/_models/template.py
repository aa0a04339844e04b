"""A model's tokenizer and chat template. Neither needs its weights."""

import warnings
from datetime import datetime
from pathlib import Path
from typing import Any

import jinja2
import transformers

from slipfinder._errors import SlipfinderError, SlipfinderWarning
from slipfinder._models.base import NO_SWITCH, Prompt

# Some templates write today's date, and a prompt must not depend on the clock. So a macro hides
# transformers' function of this name. A template takes no Python objects, only text.
_CODES = [f"%{flag}{letter}" for flag in ("", "-") for letter in "aAbBcdDeFHIjmMpSTuwxXyYzZ"]
_FILLED = "".join(f".replace('{code}', '{datetime(2025, 1, 1):{code}}')" for code in _CODES)
_STOPPED_CLOCK = "{% macro strftime_now(format) %}{{ format" + _FILLED + " }}{% endmacro %}"


def load_tokenizer(folder: Path, trust_remote_code: bool = False) -> Any:
    try:
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
            folder, trust_remote_code=trust_remote_code, clean_up_tokenization_spaces=False
        )
    except Exception as error:  # each kind of tokenizer has errors of its own
        cause = str(error).partition("\n")[0]
        raise SlipfinderError(f"the tokenizer in '{folder}' does not load: {cause}") from error
    tokenizer.backend_tokenizer.no_truncation()
    tokenizer.backend_tokenizer.no_padding()
    return tokenizer


def start_tokens(tokenizer: Any) -> tuple[int, ...]:
    """What it puts before any text. A chat template writes these itself."""
    marked, bare = (tokenizer.encode("a", add_special_tokens=add) for add in (True, False))
    return tuple(marked[: marked.index(bare[0])])


def render(tokenizer: Any, prompt: Prompt) -> str:
    """The prefill is added behind the template, since many would trim it."""
    has_template = prompt.chat and tokenizer.chat_template
    if prompt.thinking and not (
        has_template and "enable_thinking" in tokenizer.get_chat_template()
    ):
        warnings.warn(NO_SWITCH, SlipfinderWarning, stacklevel=1)
    if not has_template:
        return prompt.paragraphs()
    template = tokenizer.get_chat_template()
    try:
        text = tokenizer.apply_chat_template(
            [{"role": role, "content": text} for role, text in prompt.messages],
            chat_template=_STOPPED_CLOCK + template if "strftime_now" in template else template,
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=prompt.thinking,
        )
    except jinja2.TemplateError as error:
        raise SlipfinderError(f"the model's chat template refuses the prompt: {error}") from None
    return str(text) + prompt.prefill
