"""Pick the device, the precision and the fastest engine that is right for a model."""

import ctypes
import logging
import platform
from typing import Any

import torch

from slipfinder._errors import SlipfinderError
from slipfinder._files import clipped
from slipfinder._models.local.engine import Engine
from slipfinder._models.local.layers import is_recurrent
from slipfinder._models.local.slots import SlotEngine
from slipfinder._models.local.trial import EngineTrial

log = logging.getLogger(__name__)


def choose_device(asked: str) -> torch.device:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if asked == "auto":
        return torch.device(next(name for name, there in available.items() if there))
    if not available.get(asked):
        raise SlipfinderError(
            f"the device is '{asked}', but torch {torch.__version__} finds none on this machine; "
            "check the job's GPU request and torch's build, or set the device to cpu"
        )
    return torch.device(asked)


def choose_dtype(asked: str, device: torch.device) -> torch.dtype:
    """`auto` is bfloat16 only where the hardware has it; emulated, it is slower than float32."""
    if asked != "auto":
        return {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.half}[asked]
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. By default it maps each anew, a third of a CPU pass's time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**29)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)


@torch.inference_mode()
def choose_engine(model: Any, tokenizer: Any, budget: int, kernels: str = "torch") -> Engine:
    """The fast engine if it agrees with plain forward passes, and else the plain one."""
    pass_tokens = 8192 if model.device.type == "cuda" else 512  # a CPU wants to stay in its cache
    plain = Engine(model, budget, pass_tokens)
    trial, attention = EngineTrial(plain, tokenizer), model.config._attn_implementation
    fault = "it has layers of another kind"
    if _has_known_layers(model):
        try:
            engine = SlotEngine(model, budget, pass_tokens, kernels)
            if (error := trial.error(engine)) <= trial.tolerance:
                return engine
            fault = f"it is off by {error:.1%}, more than rounding explains"
        except SlipfinderError:
            raise
        except Exception as error:  # an unforeseen architecture can fail in any way
            fault = f"it fails with {type(error).__name__}: {clipped(str(error), 200)}"
        model.set_attn_implementation(attention)
    if kernels == "triton":
        raise SlipfinderError(
            f"the kernels 'triton' do not work here ({fault}). They need Triton and a CUDA device; "
            "set compute.kernels to torch"
        )
    log.warning(
        "%s: no faster engine fits it (%s), so every prefix is read again. "
        "The results are the same, but slower.",
        type(model).__name__,
        fault,
    )
    return plain


def _has_known_layers(model: Any) -> bool:
    kinds = set(getattr(model.config.get_text_config(), "layer_types", None) or ())
    if any(map(is_recurrent, model.modules())):
        return kinds == {"full_attention", "linear_attention"}
    return kinds <= {"full_attention", "sliding_attention"} and model._supports_attention_backend
