"""Public data that presets use. None of it ships with slipfinder."""

import hashlib
import json
import os
import urllib.parse
import urllib.request
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json, atomic
from slipfinder._settings import Settings
from slipfinder._tasks.questions import Question


class Dataset(NamedTuple):
    path: str  # under SLIPFINDER_DATA
    source: str  # on GitHub: repository, commit and path
    sha256: str
    questions: int = 0  # so that a plan need not download it
    judges: tuple["Dataset", ...] = ()  # their recorded answers, which become its `scores`


_MISTAKE = "WHGTyen/BIG-Bench-Mistake/270683a4ecce6f3b22c4ab28a204ab8fa09f2517"
_GSM8K = "openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c/grade_school_math/data"
_AGENTS = "RUCBM/AgentProcessBench/0a42606b178a8c69d40c5765dc05c342f921e578"
_JUDGES = {
    "deepseek-v3.2-thinking": (
        "DeepSeek-V3.2-Thinking/hotpotqa__blind_deepseek-reasoner",
        "4863a822213f83bde36455d6df583ed2adce633d18a8f3d2ab5e0c3def3a1ca0",
    ),
    "gemini-3-flash-preview-thinking": (
        "Gemini-3-Flash-Preview-Thinking/hotpotqa__blind_gemini-3-flash-preview",
        "bae47896941c3b8616e9b216bc55edec27f07f0f0319ee6aa78d403f4cbfd074",
    ),
    "gpt-5.2-thinking": (
        "GPT-5.2-Thinking (medium) /hotpotqa__blind_gpt-5.2-medium",
        "c9fd87769f4e4d3465806f628dc3224ce46fd9ac9bdbe0f46e6897cd9f988480",
    ),
    "kimi-k2.5-thinking": (
        "Kimi-K2.5-Thinking/hotpotqa__blind_kimi-k2.5",
        "ab63d951fce03c0f9ee109782734b16d2a6291830322ac7e725f133fa6ec73e6",
    ),
    "llama-3.2-3b-instruct": (
        "Llama-3.2-3B-Instruct/hotpotqa__blind_Llama-3.2-3B-Instruct",
        "1084b1c1c1dd24e2c787aea8c375864f6d31a54703a11c0b22470177a374e72f",
    ),
    "qwen3-4b-thinking-2507": (
        "Qwen3-4B-Thinking-2507/hotpotqa__blind_Qwen3-4B-Thinking-2507",
        "a1d5914e08a33b35b3e12d9bb46b3d426824722573ad0114596f63f6f555dbc0",
    ),
}
_SCORES = {-1: 0.0, 0: 0.95}  # for a judge's "wrong" and "neutral"; any other step gets 1
DATASETS = {
    "agentprocessbench-hotpotqa": Dataset(
        "agents/agentprocessbench-hotpotqa.jsonl",
        f"{_AGENTS}/data/AgentProcessBench/hotpotqa.jsonl",
        "160eef2ded872d8dc6ddf4cee5752295fda691b6a9e99b5bafc2d484e6309c57",
        judges=tuple(
            Dataset(f"agents/judges/{name}.jsonl", f"{_AGENTS}/eval/results/{file}.jsonl", sha256)
            for name, (file, sha256) in _JUDGES.items()
        ),
    ),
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
    dataset = DATASETS[name]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "slipfinder")
    path, *judges = (_fetched(name, each, cache) for each in (dataset, *dataset.judges))
    return _with_scores(path, judges, cache / "judged" / path.name) if judges else path


class Sourced(Settings):
    """For a stage that may read a recorded file."""

    dataset: str | None = None
    file: Path | None = Field(default=None, exclude=True)  # keyed by its content
    fields: dict[str, str] | None = None  # where a record's parts lie

    def source(self) -> tuple[Path, str]:
        """Its path, and the name that ids start with. That has no folder, so results can move."""
        path = self.file or dataset_path(str(self.dataset))
        return path, path.name


def gsm8k_questions(path: Path) -> dict[str, Question]:
    """The file is known by its checksum, so it needs none of the readers of users' files."""
    return {
        f"q{number}": Question(row["question"].strip(), row["answer"].rpartition("####")[2].strip())
        for number, row in enumerate(_rows(path), 1)
    }


def _with_scores(runs: Path, judges: list[Path], joined: Path) -> Path:
    marks = {
        judge.stem: {row["record_id"]: row["step_labels"] for row in _rows(judge)}
        for judge in judges
    }
    lines = []
    for run in _rows(runs):
        name = f"{run['data_source']}:{run['query_index']}:{run['sample_index']}"
        turns = [str(n) for n, each in enumerate(run["messages"]) if each["role"] == "assistant"]
        scores = {
            judge: [_SCORES.get(own[name].get(turn), 1.0) for turn in turns]
            for judge, own in marks.items()
        }
        lines.append(json.dumps(run | {"scores": scores}) + "\n")
    with atomic(joined) as scratch:
        scratch.write_text("".join(lines))
    return joined


def _rows(path: Path) -> list[Json]:
    return list(map(json.loads, path.read_bytes().splitlines()))


def _fetched(name: str, dataset: Dataset, cache: Path) -> Path:
    """The checked file: from SLIPFINDER_DATA, or else downloaded once into the user's cache."""
    for folder in filter(None, [os.environ.get("SLIPFINDER_DATA"), cache]):
        if (path := Path(folder, dataset.path)).is_file():
            _check(path.read_bytes(), dataset, path)
            return path
    url = f"{_HOST}/{urllib.parse.quote(dataset.source)}"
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
