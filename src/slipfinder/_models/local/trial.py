"""Try an engine against plain forward passes, allowing for the model's own rounding."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from slipfinder._models.local.engine import Engine, Request, Tokens

# Ordinary words: on control tokens, rounding alone can move a model as far as a wrong engine does.
_TEXT = "The old man took the last boat home, and his dog ran down to meet him on the road."
# Places in that text. The second call goes on from a cache; each has forks and mixed lengths.
_CALLS = (
    [(0, 1, 2, 3, 4), (0, 1, 2, 11, 12), (0, 1, 6)],
    [(0, 1, 2, 3, 4, 5, 6), (0, 1, 2, 3, 4, 11, 7), (0, 1, 6, 12)],
    [(0, 1, 2, 3, 4, 5, 6, 7), (0, 1, 6, 12, 8)],  # one token each, as in writing
)
_LEAST_TOLERANCE = 1e-3  # which covers float32
_MARGIN = 3  # over what rounding does


class EngineTrial:
    def __init__(self, plain: Engine, tokenizer: Any) -> None:
        words = tokenizer.encode(_TEXT, add_special_tokens=False)
        self._calls = [[tuple(words[at] for at in places) for places in call] for call in _CALLS]
        self._expected = self._logits(plain)
        self.tolerance = _LEAST_TOLERANCE
        if plain.model.dtype != torch.float32:
            with _rounded_otherwise(plain.model):
                self.tolerance = max(self.tolerance, _MARGIN * self.error(plain))

    def error(self, engine: Engine) -> float:
        """How far an engine's logits are off, as a share of their size."""
        return float((self._logits(engine) - self._expected).norm() / self._expected.norm())

    def _logits(self, engine: Engine) -> torch.Tensor:
        found: dict[Tokens, torch.Tensor] = {}
        for call in self._calls:
            for places, values in engine.logits([Request(tokens) for tokens in call]):
                found |= {call[index]: values[row].float().clone() for index, _, row in places}
        engine.computed = 0
        logits = torch.stack([found[tokens] for tokens in sorted(found)])
        return logits - logits.mean(-1, keepdim=True)


@contextmanager
def _rounded_otherwise(model: Any) -> Iterator[None]:
    """Move every layer's output by up to one rounding error, as another order of sums would."""
    generator, unit = torch.Generator().manual_seed(0), torch.finfo(model.dtype).eps

    def jitter(layer: Any, inputs: Any, output: Any) -> Any:
        if not (torch.is_tensor(output) and output.is_floating_point()):
            return output
        noise = torch.rand(output.shape, generator=generator).to(output.device) - 0.5
        return (output * (1 + unit * noise)).to(output.dtype)

    with ExitStack() as hooks:
        for layer in model.modules():
            if not list(layer.children()):
                hooks.enter_context(layer.register_forward_hook(jitter))
        yield
