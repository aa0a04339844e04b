"""A model's attention and recurrent layers, made to read and write pools by slot.

The arithmetic is a `Kernels`. Plain torch serves every device, and is the reference for Triton.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

from torch import Tensor
from torch.nn.functional import softplus
from transformers import AttentionInterface

_NAME = "slipfinder_slots"


class Pool:
    """Keys and values by head and slot, and recurrent states by slot.

    Each is allocated when its layer first shows its shape. Heads come first, so that gathering one
    head's keys reads memory in order. The last row takes padding's keys, and state 0 stays blank.
    """

    def __init__(self, slots: int, state_slots: int) -> None:
        self.slots, self.rows, self.state_slots = slots, slots + 1, state_slots
        self.tensors: dict[tuple[int, str], Tensor] = {}
        self.states: dict[tuple[int, str], Tensor] = {}

    def store(self, name: tuple[int, str], slots: Tensor, new: Tensor) -> Tensor:
        if name not in self.tensors:
            self.tensors[name] = new.new_empty((len(new), self.rows, new.shape[-1]))
        return self.tensors[name].index_copy_(1, slots, new)

    def state(self, name: tuple[int, str], like: Tensor, shape: Sequence[int]) -> Tensor:
        if name not in self.states:
            self.states[name] = like.new_empty((self.state_slots + 1, *shape))
            self.states[name][0] = 0
        return self.states[name]

    def bytes_per_slot(self) -> int:
        return sum(tensor[:, 0].nbytes for tensor in self.tensors.values())

    def bytes_per_state(self) -> int:
        return sum(tensor[0].nbytes for tensor in self.states.values())


class Kernels(Protocol):
    """One pass's arithmetic. Tensors are by node, but for the pools."""

    pool: Pool
    slots: Tensor  # of the pass's nodes

    def attend(
        self, query: Tensor, keys: Tensor, values: Tensor, window: int | None, scale: float
    ) -> Tensor:
        """Each node's attention along its own path."""

    def convolve(self, inputs: Tensor, weights: Tensor, recent: Tensor) -> Tensor:
        """A causal convolution along each strand, and SiLU. A state holds the last inputs."""

    def recur(self, mixed: Tensor, decays: Tensor, strengths: Tensor, states: Tensor) -> Tensor:
        """The gated delta rule along each strand. `mixed` has queries, keys and values."""


def is_recurrent(module: Any) -> bool:
    """Whether it is a gated delta rule of Qwen3.5's kind."""
    return type(module).__name__.endswith("GatedDeltaNet") and hasattr(module, "in_proj_qkv")


def use_slots(model: Any) -> None:
    model.set_attn_implementation(_NAME)
    for module in filter(is_recurrent, model.modules()):
        module.forward = partial(_recur, module, partial(type(module).forward, module))


def _window(module: Any) -> int | None:
    kinds = getattr(module.config, "layer_types", None)
    if kinds and kinds[module.layer_idx] != "sliding_attention":
        return None
    return getattr(module.config, "sliding_window", None)


def _attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    work: Kernels,
    scaling: float | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    if any(options.get(name) is not None for name in ("softcap", "s_aux", "position_bias")):
        raise NotImplementedError("this attention is more than a masked softmax")
    keys = work.pool.store((module.layer_idx, "key"), work.slots, key[0])
    values = work.pool.store((module.layer_idx, "value"), work.slots, value[0])
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    return work.attend(query[0].transpose(0, 1), keys, values, _window(module), scale)[None], None


def _recur(
    module: Any,
    plain: Callable[..., Any],
    hidden_states: Tensor,
    work: Kernels | None = None,
    **options: Any,
) -> Any:
    if work is None:
        return plain(hidden_states, **options)
    rows, weights, layer = hidden_states[0], module.conv1d.weight[:, 0], module.layer_idx
    decays = -module.A_log.float().exp() * softplus(module.in_proj_a(rows).float() + module.dt_bias)
    recent = work.pool.state((layer, "recent"), rows, (weights.shape[1] - 1, len(weights)))
    shape = module.num_v_heads, module.head_k_dim, module.head_v_dim
    states = work.pool.state((layer, "state"), decays, shape)
    mixed = work.convolve(module.in_proj_qkv(rows), weights, recent)
    found = work.recur(mixed, decays, module.in_proj_b(rows).sigmoid(), states)
    gated = module.norm(found.flatten(0, 1), module.in_proj_z(rows).view(-1, module.head_v_dim))
    return module.out_proj(gated.view(1, len(rows), -1))


AttentionInterface.register(_NAME, _attend)
