"""A transformers model on this machine."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from slipfinder._errors import SlipfinderError, TooLongError
from slipfinder._files import Json
from slipfinder._models.base import (
    Generate,
    Inspect,
    Model,
    NextToken,
    Numbers,
    Passage,
    Prompt,
    Rate,
    Score,
)
from slipfinder._models.hub import fetch
from slipfinder._models.local import passages, states
from slipfinder._models.local.choose import choose_device, choose_dtype, keep_freed_memory
from slipfinder._models.local.engine import Logits
from slipfinder._models.local.loaded import Loaded
from slipfinder._models.local.logits import highest, summarize
from slipfinder._models.local.memory import make_room
from slipfinder._models.local.packed import pack
from slipfinder._models.settings import Compute, LocalSettings
from slipfinder._models.template import load_tokenizer
from slipfinder._trace.values import Distribution, Values

_SCORED_TOGETHER = 64  # texts


class LocalModel(Loaded, Model):
    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        compute: Compute,
        top_k: int = 20,
        all_logits: bool = False,
    ) -> None:
        super().__init__(model, tokenizer, compute)
        self.restart(top_k, all_logits)
        self.batch_size = compute.batch_size
        self.parameters: int = model.num_parameters()
        self.only_rates = False  # a reward model may have no output layer for text

    @property
    def overflows(self) -> int:
        return self.engine.overflows

    def restart(self, top_k: int = 20, all_logits: bool = False) -> None:
        self.top_k, self.all_logits = min(top_k, len(self.vocabulary.texts)), all_logits
        self.engine.forget()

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

    def next_token(self, requests: Sequence[NextToken]) -> Iterator[Distribution]:
        """Answers come as their passes end, so that progress shows within a large batch."""
        self._need_text()
        ready, given = dict[int, Distribution](), 0
        for found in self._passes(requests):
            ready |= found
            while given in ready and given < len(requests) - 1:  # the engine must reach its end
                yield ready.pop(given)
                given += 1
        yield from (ready[index] for index in sorted(ready))

    @torch.inference_mode()
    def _passes(self, requests: Sequence[NextToken]) -> Iterator[dict[int, Distribution]]:
        encoded = self.encoder.growing([self.render(request.prompt) for request in requests])
        yield from self.engine.read(encoded, partial(self._distributions, requests))

    def _distributions(self, asked: Sequence[NextToken], found: Logits) -> dict[int, Distribution]:
        places, logits = found.places, found.values.float()
        normalizers, entropies, self_certainties = summarize(logits)
        top_logits, top = (each.cpu().numpy() for each in highest(logits, self.top_k))
        top_texts = self.vocabulary.spelled(top)
        allowed = [self.vocabulary.allowed(asked[index].partial) for index, _, _ in places]
        picked = _picked(logits, [row for _, _, row in places], [ids for ids, _ in allowed])
        everything = logits.cpu().numpy() if self.all_logits else None
        return {
            index: Distribution(
                allowed=texts,
                allowed_logits=own,
                top=tuple(top_texts[row]),
                top_logits=top_logits[row],
                normalizer=normalizers[row],
                entropy=entropies[row],
                context_tokens=position + 1,
                self_certainty=self_certainties[row],
                all_logits=None if everything is None else everything[row],
            )
            for (index, position, row), (_, texts), own in zip(places, allowed, picked, strict=True)
        }

    def generate(self, requests: Sequence[Generate]) -> list[Passage]:
        ended = dict(self.as_they_end(requests))
        return [ended[index] for index in range(len(requests))]

    def as_they_end(self, requests: Sequence[Any]) -> Iterator[tuple[int, Passage]]:
        self._need_text()
        if isinstance(requests[0], Generate):
            yield from passages.generate(self, requests)
            return
        for start in range(0, len(requests), _SCORED_TOGETHER):
            yield from enumerate(self.score(requests[start : start + _SCORED_TOGETHER]), start)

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
            "kernels": _kernels(device) + (["triton"] if self.engine.kernels == "triton" else []),
            "parameters": self.parameters,
            "tokens_computed": self.engine.computed,
        }

    def _need_text(self) -> None:
        if self.only_rates:
            raise SlipfinderError(
                f"model '{self.origin['model']}' is a reward model, and predicts no text; "
                "give it to the check 'verifier'"
            )


def _picked(logits: torch.Tensor, rows: list[int], ids: list[NDArray[np.int64]]) -> list[Any]:
    """For each row, the logits of its own tokens."""
    sizes = list(map(len, ids))
    at = torch.from_numpy(np.stack([np.repeat(rows, sizes), np.concatenate(ids)])).to(logits.device)
    found = logits[at[0], at[1]].cpu().numpy()
    return [found[start:stop] for start, stop in pairwise(accumulate(sizes, initial=0))]


def _kernels(device: torch.device) -> list[str]:
    """The kernels that this process loaded: from installed packages, and from the hub."""
    packages = ("fla", "causal_conv1d", "mamba_ssm") if device.type == "cuda" else ()
    hub = sys.modules["kernels"].get_loaded_kernels() if "kernels" in sys.modules else ()
    return [*filter(sys.modules.get, packages), *(kernel.metadata.id for kernel in hub)]


@contextmanager
def _without_hub_kernels() -> Iterator[None]:
    """Left alone, transformers fetches kernels from the hub, for layers and for quantizers."""
    before = os.environ.get("USE_HUB_KERNELS")
    os.environ["USE_HUB_KERNELS"] = "NO"
    try:
        yield
    finally:
        del os.environ["USE_HUB_KERNELS"]
        if before is not None:
            os.environ["USE_HUB_KERNELS"] = before


def load(settings: LocalSettings, compute: Compute, **stored: Any) -> LocalModel:
    name, where = settings.name, choose_device(compute.device)
    if where.type == "cpu":
        keep_freed_memory()
    folder = fetch(settings)
    make_room()
    transformers.logging.disable_progress_bar()
    tokenizer = load_tokenizer(folder, settings.trust_remote_code)
    try:
        with nullcontext() if settings.hub_kernels else _without_hub_kernels():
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
    has_head = any(key.startswith(states.HEADS) for key in report["unexpected_keys"])
    if missing and not (has_head and missing == {"lm_head.weight"}):
        raise SlipfinderError(
            f"model '{name}' lacks {len(missing)} weights, such as {min(missing)}"
        )
    local = LocalModel(model, tokenizer, compute, **stored)
    if local.engine.name == "slots":
        pack(model)
    commit = folder.name if folder.parent.name == "snapshots" else None
    local.only_rates = has_head
    local.origin = {"model": settings.title, "revision": commit}
    return local
