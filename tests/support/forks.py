"""Drive an engine through forks, unequal prompts and eviction, against plain forward passes.

As a script, it does so for the Triton kernels, or compiles them: Triton reads its mode on import.
"""

import sys
from random import Random

import torch
from support.tiny import tiny_model

from slipfinder._models.local.engine import Request
from slipfinder._models.local.slots import SlotEngine


@torch.inference_mode()
def exercise(architecture, kernels, seed, rounds=12):
    torch.manual_seed(seed)
    rng, plain = Random(seed), tiny_model(architecture).eval()
    model = tiny_model(architecture).eval()
    model.load_state_dict(plain.state_dict())
    engine = SlotEngine(model, 2**20, rng.choice([7, 64]), kernels)
    engine._empty(slots=70, state_slots=rng.choice([3, 6, 12]))
    going = [[rng.randrange(3) for _ in range(size)] for size in (2, 11, 19)]
    for number in range(rounds):
        is_writing = number % 3 == 1
        if not is_writing:
            going = [
                rng.choice(going)[: rng.randint(1, 22)] + [rng.randrange(9)] * rng.choice([0, 12])
                for _ in range(5)
            ]
        going = [[*tokens, rng.randrange(3)] for tokens in going]
        requests = [
            Request(each, 1 if is_writing else rng.randint(1, min(4, len(each)))) for each in going
        ]
        expected, found = [plain(torch.tensor([each])).logits[0] for each in going], []
        for places, values in engine.logits(requests):
            for index, position, row in places:
                torch.testing.assert_close(
                    values[row], expected[index][position], atol=2e-4, rtol=1e-3
                )
                found.append((index, position))
        asked = [
            (n, len(each.tokens) - back)
            for n, each in enumerate(requests)
            for back in range(each.reads, 0, -1)
        ]
        assert sorted(found) == asked
    return engine


def compile_for_sm_90():
    """In the shapes of Qwen3.5-4B."""
    import triton
    from triton.backends.compiler import GPUTarget

    from slipfinder._models.local import triton_programs as programs

    attention = {"HEADS": 16, "GROUP": 4, "WIDE": 4, "SIZE": 256, "PADDED": 256, "ROWS": 32}
    shapes = {
        programs.attend: attention | {"STEP": 64, "PRECISION": "tf32"},
        programs.convolve: {"CHANNELS": 8192, "STEP": 256},
        programs.recur: {"KEY_HEADS": 16, "HEADS": 32, "KEY": 128, "VALUE": 128, "STEP": 16},
    }
    kinds = dict.fromkeys(("paths", "blocks", "strands"), "*i32") | {"decays": "*fp32"}
    kinds |= {"scale": "fp32", "pool_rows": "i32", "window": "i32"}
    for program, constants in shapes.items():
        own = kinds | dict.fromkeys(constants, "constexpr")
        own |= {"states": "*fp32"} if program is programs.recur else {}
        source = triton.compiler.ASTSource(
            program, {name: own.get(name, "*bf16") for name in program.arg_names}, constants
        )
        assert triton.compile(source, GPUTarget("cuda", 90, 32)).asm["cubin"]


if __name__ == "__main__":
    if sys.argv[1] == "compile":
        compile_for_sm_90()
    for architecture in sys.argv[2:]:
        engine = exercise(architecture, "triton", seed=5, rounds=5)
        assert max(engine._replays._graphs) > 1  # so some pass was padded
