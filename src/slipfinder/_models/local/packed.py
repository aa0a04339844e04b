"""Linear layers whose weights are laid out once for a CPU's kernels.

torch lays them out anew in every product. At the few rows of a decoding pass, that takes about as
long as the arithmetic.
"""

from typing import Any

import torch

_USUAL_ROWS = 64  # a hint for the layout; any number works
_LEAST_WEIGHTS = 1 << 14  # in a smaller layer, calling these kernels costs more than it saves


class PackedLinear(torch.nn.Module):
    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), _USUAL_ROWS)
        self.bias = linear.bias

    def forward(self, rows: torch.Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise(rows, self.weight, self.bias, "none", [], "")


def pack(model: Any) -> None:
    """Repack the projections and the output layer. Other layers' weights may be read directly."""
    has_kernels = {
        torch.float32: torch.backends.cpu.get_cpu_capability().startswith("AVX"),
        torch.bfloat16: torch.cpu._is_avx512_bf16_supported(),
    }
    if model.device.type != "cpu" or not has_kernels.get(model.dtype):
        return
    for name in [name for name, module in model.named_modules() if type(module) is torch.nn.Linear]:
        is_large = model.get_submodule(name).weight.numel() >= _LEAST_WEIGHTS
        if is_large and name.endswith(
            ("_proj", "_qkv", "proj_z", "lm_head")
        ):  # one by one, to free the old weights
            model.set_submodule(name, PackedLinear(model.get_submodule(name)))
