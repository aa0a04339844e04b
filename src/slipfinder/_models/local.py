"""A transformers model on this machine."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
import transformers

from slipfinder._choices import Distribution
from slipfinder._config.models import Compute, LocalSettings
from slipfinder._errors import SlipfinderError, TooLongError
from slipfinder._files import Json, encodable
from slipfinder._models import passages, states
from slipfinder._models.base import (
    Generate,
    Inspect,
    NextToken,
    Numbers,
    Passage,
    Prompt,
    Rate,
    Score,
)
from slipfinder._models.choose import (
    cache_budget,
    choose_device,
    choose_dtype,
    choose_engine,
    keep_freed_memory,
)
from slipfinder._models.engine import Request, Tokens, summarize
from slipfinder._models.hub import fetch
from slipfinder._models.packed import pack
from slipfinder._models.template import load_tokenizer, render
from slipfinder._models.vocabulary import Vocabulary
from slipfinder._values import Values


class LocalModel:
    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        compute: Compute,
        top_k: int = 20,
        all_logits: bool = False,
    ) -> None:
        config = model.config.get_text_config()
        self.model, self.tokenizer = model.eval(), tokenizer
        self.context: int | None = getattr(config, "max_position_embeddings", None)
        self.vocabulary = Vocabulary(tokenizer, config.vocab_size)
        self.engine = choose_engine(model, cache_budget(model, compute.memory_gb))
        self.restart(top_k, all_logits)
        self.batch_size = compute.batch_size
        self.origin: Json = {}
        self.parameters: int = model.num_parameters()
        self.folder = Path(model.name_or_path)
        self.only_rates = False  # a reward model may have no output layer for text
        self._opening = lru_cache(4096)(partial(render, tokenizer))
        # A chat template writes the start token itself; plain text still needs it.
        marked, bare = (tokenizer.encode("a", add_special_tokens=add) for add in (True, False))
        self._start: Tokens = tuple(marked[: marked.index(bare[0])])

    def restart(self, top_k: int = 20, all_logits: bool = False) -> None:
        self.top_k, self.all_logits = min(top_k, len(self.vocabulary.texts)), all_logits
        self.engine.forget()

    def render(self, prompt: Prompt) -> str:
        return self._opening(prompt._replace(prefill="")) + prompt.prefill

    def fits(self, prompt: Prompt) -> bool:
        with suppress(TooLongError):
            return self.count(prompt) > 0
        return False

    def joins_space(self, values: Values, prompt: Prompt) -> bool:
        return self.vocabulary.joins_space(values)

    def width(self, characters: int) -> int:
        return self.batch_size or self.engine.width(characters * 2 // 3 + 1)

    def count(self, prompt: Prompt, characters: int | None = None) -> int:
        return len(self.encode([self.render(prompt)[:characters]])[0])

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        backend = self.tokenizer.backend_tokenizer
        encoded = backend.encode_batch_fast(list(map(encodable, texts)), add_special_tokens=False)
        return [self.checked(tuple(encoding.ids)) for encoding in encoded]

    def checked(self, tokens: Tokens) -> Tokens:
        """The tokens behind the start token, if they fit the model's context."""
        if tokens[: len(self._start)] != self._start:
            tokens = self._start + tokens
        if self.context is not None and len(tokens) > self.context:
            raise TooLongError(
                f"the text has {len(tokens)} tokens, past the model's context of {self.context}; "
                "shorten it, or use a model with a longer context"
            )
        return tokens

    @torch.inference_mode()
    def next_token(self, requests: Sequence[NextToken]) -> Iterator[Distribution]:
        """Answers come as their passes end, so that progress shows within a large batch."""
        self._need_text()
        encoded = self.encode([self.render(request.prompt) for request in requests])
        ready, given, texts = dict[int, Distribution](), 0, self.vocabulary.texts
        for places, values in self.engine.logits(list(map(Request, encoded))):
            logits = values.float()
            normalizers, entropies = summarize(logits)
            top_logits, top = (found.cpu().numpy() for found in logits.topk(self.top_k))
            rows = logits.cpu().numpy()
            for index, position, row in places:
                allowed = self.vocabulary.allowed(requests[index].partial)
                ready[index] = Distribution(
                    allowed=tuple(texts[token] for token in allowed),
                    allowed_logits=rows[row, allowed],
                    top=tuple(texts[token] for token in top[row]),
                    top_logits=top_logits[row].copy(),
                    normalizer=normalizers[row],
                    entropy=entropies[row],
                    context_tokens=position + 1,
                    all_logits=rows[row].copy() if self.all_logits else None,
                )
            while given in ready and given < len(requests) - 1:  # the engine must reach its end
                yield ready.pop(given)
                given += 1
        yield from (ready[index] for index in sorted(ready))

    def generate(self, requests: Sequence[Generate]) -> list[Passage]:
        self._need_text()
        return passages.generate(self, requests)

    def score(self, requests: Sequence[Score]) -> list[Passage]:
        self._need_text()
        return passages.score(self, requests)

    def inspect(self, requests: Sequence[Inspect]) -> list[Numbers]:
        return states.inspect(self, requests)

    def rate(self, requests: Sequence[Rate]) -> list[Numbers]:
        return states.rate(self, requests)

    def describe(self) -> Json:
        device = self.model.device
        return self.origin | {
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
            "dtype": str(self.model.dtype).removeprefix("torch."),
            "engine": self.engine.name,
            "kernels": _kernels(device),
            "parameters": self.parameters,
            "tokens_computed": self.engine.computed,
        }

    def _need_text(self) -> None:
        if self.only_rates:
            raise SlipfinderError(
                f"model '{self.origin['model']}' is a reward model, and predicts no text; "
                "give it to the check 'verifier'"
            )


def _kernels(device: torch.device) -> list[str]:
    """The kernels that this process loaded: from installed packages, and from the hub."""
    packages = ("fla", "causal_conv1d", "mamba_ssm") if device.type == "cuda" else ()
    hub = sys.modules["kernels"].get_loaded_kernels() if "kernels" in sys.modules else ()
    return [*filter(sys.modules.get, packages), *(kernel.metadata.id for kernel in hub)]


def load(settings: LocalSettings, compute: Compute, **stored: Any) -> LocalModel:
    name, where = settings.name, choose_device(compute.device)
    if where.type == "cpu":
        keep_freed_memory()
    folder = fetch(settings)
    transformers.logging.disable_progress_bar()
    tokenizer = load_tokenizer(folder, settings.trust_remote_code)
    try:
        # Left alone, transformers fetches kernels from the hub, for layers and for quantizers.
        with patch.dict(os.environ, {} if settings.hub_kernels else {"USE_HUB_KERNELS": "NO"}):
            loaded: Any = transformers.AutoModelForCausalLM.from_pretrained(
                folder,
                dtype=choose_dtype(settings.dtype, where),
                device_map=where,
                use_safetensors=True,
                use_kernels=settings.hub_kernels,
                attn_implementation=None,  # a config.json could name a hub kernel here
                trust_remote_code=settings.trust_remote_code,
                output_loading_info=True,
            )
    except Exception as error:  # safetensors, transformers and torch each have errors of their own
        cause = str(error).partition("\n")[0]
        raise SlipfinderError(f"model '{name}' does not load as a causal model: {cause}") from error
    model, report = loaded
    missing = set(report["missing_keys"])  # transformers would fill them with noise
    has_head = any(key.startswith("score.") for key in report["unexpected_keys"])
    if missing and not (has_head and missing == {"lm_head.weight"}):
        raise SlipfinderError(
            f"model '{name}' lacks {len(missing)} weights, such as {min(missing)}"
        )
    local = LocalModel(model, tokenizer, compute, **stored)
    if local.engine.name == "tree":
        pack(model)
    commit = folder.name if folder.parent.name == "snapshots" else None
    local.only_rates = has_head
    local.origin = {"model": settings.title, "revision": commit}
    return local
