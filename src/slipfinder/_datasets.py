"""Public data that presets use. None of it ships with slipfinder."""

import hashlib
import os
import urllib.request
from pathlib import Path
from typing import NamedTuple

from slipfinder._errors import SlipfinderError
from slipfinder._files import atomic


class Dataset(NamedTuple):
    path: str  # under SLIPFINDER_DATA
    source: str  # on GitHub: repository, commit and path
    sha256: str
    questions: int = 0  # so that a plan need not download it


_MISTAKE = "WHGTyen/BIG-Bench-Mistake/270683a4ecce6f3b22c4ab28a204ab8fa09f2517"
_GSM8K = "openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c/grade_school_math/data"
DATASETS = {
    "gsm8k": Dataset(
        "gsm8k/test.jsonl",
        f"{_GSM8K}/test.jsonl",
        "3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14",
        1319,
    ),
    "gsm8k-train": Dataset(
        "gsm8k/train.jsonl",
        f"{_GSM8K}/train.jsonl",
        "17f347dc51477c50d4efb83959dbb7c56297aba886e5544ee2aaed3024813465",
        7473,
    ),
    "qwen35-4b-run": Dataset(
        "qwen35-4b-run/localize.json",
        "ericflo/small-model-experimentation/ebba8bfe79ebe92112142ebd71ba3a8a345a6767"
        "/experiments/qwen35_4b_error_localization/runs/localize.json",
        "b58e39199ca85c0f6fe720a719b72ac4bcba2a0334dca41650f717587784c040",
    ),
    "processbench-gsm8k": Dataset(
        "labelled-traces/processbench-gsm8k.json",
        "RUCBM/DeepCritic/6a0cde9e58bc20ac69eecf79e36fac661d28eb6f/data/ProcessBench/gsm8k.json",
        "fb1c59dfd1e83e1c5a48dbe598db27e4bc0b8bc524a09445f2d4b69178f61349",
    ),
    "bigbench-arithmetic": Dataset(
        "labelled-traces/bigbench-mistake-multistep_arithmetic.jsonl",
        f"{_MISTAKE}/multistep_arithmetic.jsonl",
        "b3f9a99e62bdcb758d6cafc531a43f6d6bca6812190cce4f982d1c01ac0767d3",
    ),
    "bigbench-objects": Dataset(
        "labelled-traces/bigbench-mistake-tracking_shuffled_objects.jsonl",
        f"{_MISTAKE}/tracking_shuffled_objects.jsonl",
        "637282d5721b76fb5a1d3b1eedef0b476b2a6634bd91f281ca69b782a670bd42",
    ),
}
_HOST = "https://raw.githubusercontent.com"
_MOST_BYTES = 1 << 24


def dataset_path(name: str) -> Path:
    """The checked file: from SLIPFINDER_DATA, or else downloaded once into the user's cache."""
    dataset = DATASETS[name]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "slipfinder")
    for folder in filter(None, [os.environ.get("SLIPFINDER_DATA"), cache]):
        if (path := Path(folder, dataset.path)).is_file():
            _check(path.read_bytes(), dataset, path)
            return path
    url = f"{_HOST}/{dataset.source}"
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            content = response.read(_MOST_BYTES)
    except OSError as error:
        raise SlipfinderError(
            f"dataset '{name}': cannot download {url} ({error}); "
            f"set SLIPFINDER_DATA to a folder that holds {dataset.path}"
        ) from None
    _check(content, dataset, url)
    with atomic(cache / dataset.path) as scratch:
        scratch.write_bytes(content)
    return cache / dataset.path


def _check(content: bytes, dataset: Dataset, place: object) -> None:
    if hashlib.sha256(content).hexdigest() != dataset.sha256:
        raise SlipfinderError(f"{place}: not the published file: its SHA-256 differs")
