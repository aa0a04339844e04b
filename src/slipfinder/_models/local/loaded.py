"""A model's weights, with its tokenizer and its engine."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from slipfinder._files import Json
from slipfinder._models.base import Prompt
from slipfinder._models.local.choose import choose_engine
from slipfinder._models.local.encoder import Encoder
from slipfinder._models.local.engine import Tokens
from slipfinder._models.local.memory import cache_budget, share
from slipfinder._models.local.vocabulary import Vocabulary
from slipfinder._models.settings import Compute
from slipfinder._models.template import render


class Loaded:
    def __init__(self, model: Any, tokenizer: Any, compute: Compute) -> None:
        config = model.config.get_text_config()
        self.model, self.tokenizer = model.eval(), tokenizer
        self.context: int | None = getattr(config, "max_position_embeddings", None)
        self.vocabulary = Vocabulary(tokenizer, config.vocab_size)
        self.engine = choose_engine(
            model, tokenizer, cache_budget(model, compute.memory_gb), compute.kernels
        )
        if compute.memory_gb is None:
            share(self.engine)
        self.encoder = Encoder(tokenizer, self.vocabulary.texts, self.context)
        self.folder = Path(model.name_or_path)
        self.origin: Json = {}
        self._opening = lru_cache(4096)(lambda *prompt: render(tokenizer, Prompt(*prompt)))

    def render(self, prompt: Prompt) -> str:
        return self._opening(prompt.messages, "", prompt.chat, prompt.thinking) + prompt.prefill

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        return self.encoder.whole(texts)
