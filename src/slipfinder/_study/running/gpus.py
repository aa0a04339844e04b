"""Share a workstation's GPUs among jobs. Nothing here loads torch."""

import fcntl
import os
import random
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path

from slipfinder._errors import SlipfinderError

_LOCKS = Path(".snakemake/slipfinder/gpus")


@cache
def visible_gpus() -> list[str]:
    """This machine's GPUs, as CUDA_VISIBLE_DEVICES would name them. vLLM 0.20 takes no UUIDs."""
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        try:
            query = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
            listed = subprocess.run(query, capture_output=True, text=True, check=True).stdout
        except (OSError, subprocess.CalledProcessError):
            return []
    return listed.replace(",", " ").split()


@contextmanager
def own_gpus(count: int) -> Iterator[None]:
    """Wait for so many GPUs that no other job of this study holds, and hide the rest from CUDA."""
    gpus = visible_gpus() if count else []
    if 0 < len(gpus) < count:
        raise SlipfinderError(f"compute.gpus is {count}, but this machine shows {len(gpus)}")
    if len(gpus) < 2:
        yield
        return
    _LOCKS.mkdir(parents=True, exist_ok=True)
    while True:
        # The system frees a lock when its process ends, however it ends.
        with ExitStack() as locks:
            paths = (_LOCKS / f"{os.uname().nodename}-{number}" for number in range(len(gpus)))
            files = (locks.enter_context(path.open("w")) for path in paths)
            free = (gpu for gpu, file in zip(gpus, files, strict=True) if _take(file.fileno()))
            if len(held := list(islice(free, count))) == count:
                if "CUDA_VISIBLE_DEVICES" not in os.environ:  # then nvidia-smi has numbered them
                    os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"
                os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(held)
                yield
                return
        time.sleep(random.uniform(0.05, 0.15))  # holding none, or two could block each other


def _take(lock: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
