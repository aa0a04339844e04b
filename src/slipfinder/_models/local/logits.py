"""What is kept of a batch of logits. It is picked on their device, and only that is copied."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch

from slipfinder._errors import SlipfinderError
from slipfinder._trace.trace import Token, Whole
from slipfinder._trace.values import TOP

_ALTERNATIVES = 5
_GROUP = 64  # logits, of which a CPU first finds the highest


class Summary(NamedTuple):
    normalizers: list[float]
    entropies: list[float]
    self_certainties: list[float]


def _summed(logits: torch.Tensor) -> torch.Tensor:
    """Each row's log-normalizer, entropy and self-certainty, on the logits' device."""
    parts = []
    for rows in _in_chunks(logits):
        peak = rows.amax(-1, keepdim=True)
        shifted = (rows - peak).clamp_(min=-80)
        weights = shifted.exp()
        total, weighted = weights.sum(-1), weights.mul_(shifted).sum(-1)
        parts.append((peak[:, 0], total, weighted, shifted.mean(-1)))
    peak, total, weighted, mean = map(torch.cat, zip(*parts, strict=True))
    self_certainty = total.log() - mean - math.log(logits.shape[-1])
    return torch.stack([peak + total.log(), total.log() - weighted / total, self_certainty])


def summarize(logits: torch.Tensor) -> Summary:
    found = _summed(logits).cpu()
    _refuse_nan(found[0])
    return Summary(*found.tolist())


def _refuse_nan(values: torch.Tensor) -> None:
    if values.isnan().any():
        raise SlipfinderError("the model gave NaN logits; set its dtype to float32")


def highest(logits: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The k highest of each row. On a CPU, only the groups with the highest peaks are searched."""
    size = logits.shape[-1]
    if not logits.is_cpu or size % _GROUP or size < 8 * count * _GROUP:
        values, tokens = logits.topk(count)
        return values, tokens
    groups = logits.view(len(logits), -1, _GROUP).amax(-1).topk(count).indices
    members = (groups[..., None] * _GROUP + torch.arange(_GROUP)).flatten(1)
    values, within = logits.gather(1, members).topk(count)
    return values, members.gather(1, within)


def sample(
    logits: torch.Tensor,
    temperatures: Sequence[float],
    draws: Sequence[float],
    top_p: Sequence[float] = (),
) -> torch.Tensor:
    """A token for each row, which depends on that row's draw alone. Temperature 0 is greedy."""
    if not any(temperatures):
        return logits.argmax(-1)
    heat, drawn = torch.tensor([temperatures, draws], device=logits.device)[..., None]
    exact = torch.float32 if logits.is_mps else torch.float64
    chosen, start = [], 0
    for rows in _in_chunks(logits):
        own, start = slice(start, start + len(rows)), start + len(rows)
        weights = (rows / heat[own].clamp(min=1e-6)).softmax(-1)
        if min(top_p[own], default=1) < 1:
            weights = _nucleus(weights, weights.new_tensor(top_p[own])[:, None])
        weights = weights.cumsum(-1, dtype=exact)
        chosen.append(torch.searchsorted(weights, drawn[own] * weights[:, -1:])[:, 0])
    sampled = torch.cat(chosen).clamp_(max=logits.shape[-1] - 1)  # only NaN gets past the end
    return sampled if all(temperatures) else sampled.where(heat[:, 0] > 0, logits.argmax(-1))


def _nucleus(chances: torch.Tensor, top_p: torch.Tensor) -> torch.Tensor:
    """Keep the fewest likeliest tokens that hold `top_p` (Holtzman et al., 2020)."""
    ranked = chances.sort(-1, descending=True).values
    is_in = (ranked.cumsum(-1) - ranked < top_p) | (top_p >= 1)
    return chances.where(chances >= ranked.where(is_in, 1).amin(-1, keepdim=True), 0)


def weighed(
    logits: torch.Tensor, rows: Sequence[int], chosen: torch.Tensor, texts: Sequence[str]
) -> list[tuple[int, Token]]:
    """Each chosen token of those rows, with its probability and its rivals, in one transfer."""
    top_logits, top = highest(logits, min(TOP, logits.shape[-1]))
    at, shown = torch.tensor(rows, device=logits.device), _ALTERNATIVES + 1
    summed = _summed(logits)[:, at].T
    logprobs = torch.cat([logits[at, chosen, None], top_logits[at]], 1) - summed[:, :1]
    tokens = torch.cat([chosen[:, None], top[at, :shown]], 1).float()  # exact up to 2 ** 24
    wholes = torch.cat([summed[:, 1:], logprobs[:, 1:].mean(1, keepdim=True)], 1)
    columns = logprobs[:, : shown + 1].clamp(max=0), tokens, wholes
    widths = [each.shape[1] for each in columns]
    logprobs, tokens, wholes = torch.split(torch.cat(columns, 1).cpu(), widths, 1)
    _refuse_nan(logprobs)
    found = []
    for (own, *ranked), (chance, *shares), whole in zip(
        tokens.long().tolist(), logprobs.double().exp().tolist(), wholes.tolist(), strict=True
    ):
        others = [(texts[t], share) for t, share in zip(ranked, shares, strict=True) if t != own]
        found.append((own, Token(texts[own], chance, tuple(others[:_ALTERNATIVES]), Whole(*whole))))
    return found


def _in_chunks(logits: torch.Tensor) -> Sequence[torch.Tensor]:
    return torch.split(logits, 8 if logits.is_cpu else 256)  # to stay in a CPU's cache
