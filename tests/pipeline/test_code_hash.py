import ast
import hashlib
import shutil
from pathlib import Path

import pytest

import slipfinder
from slipfinder._lineage.code import code_hash, outline

TASK = "from helpers import inner\n\ndef f(x):\n    return x + 1\n"
FILES = {"task.py": TASK, "helpers/__init__.py": "", "helpers/inner.py": "from . import deep"}
FILES |= {"helpers/deep.py": "N = 1", "unused.py": ""}


def hash_of(folder, changes):
    for name, text in (FILES | changes).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return code_hash("task", folder, "")


@pytest.mark.parametrize(
    ("changes", "same"),
    [
        ({"task.py": '"""Doc."""\n' + TASK.replace("x + 1", "(x\n + 1)  # why")}, True),
        ({"unused.py": "N = 2"}, True),
        ({"task.py": TASK.replace("1", "1.0")}, False),
        ({"helpers/deep.py": "N = 2"}, False),
    ],
)
def test_only_code_that_is_used_counts(tmp_path, changes, same):
    assert (hash_of(tmp_path / "a", {}) == hash_of(tmp_path / "b", changes)) == same


@pytest.mark.parametrize("stage", ["decode", "score", "redo"])
def test_a_new_signal_reruns_no_model(tmp_path, stage):
    copy = shutil.copytree(Path(slipfinder.__file__).parent, tmp_path / "slipfinder")
    for name in ("_localize/signals", "_decoding/signals", "_text/confidence", "_text/foreign"):
        (copy / f"{name}.py").write_text((copy / f"{name}.py").read_text() + "NEW = 1")
    module, traces = f"slipfinder._stages.{stage}", "slipfinder._stages.traces"
    assert code_hash(module, tmp_path) == code_hash(module)
    assert code_hash(traces, tmp_path) != code_hash(traces)


def test_the_outline_is_the_same_on_every_python():
    # This digest came out alike on 3.11, 3.12 and 3.13.
    source = "class A:\n  def f(s, *a, b=None): return f'{s!r:>{b}}x{a}' u'y', [i for i in a]"
    assert (
        hashlib.sha256(ascii(outline(ast.parse(source))).encode()).hexdigest()[:16]
        == "1fb891342a38c516"
    )
