import ast
import hashlib
import shutil

import pytest

from slipfinder._study.load import load_params
from slipfinder._study.plan import Plan
from slipfinder._study.store import code
from slipfinder._study.store.code import file_hash, outline

CODE = "def f(x):\n    return x + 1\n"


@pytest.mark.parametrize(
    ("edited", "same"),
    [
        ('"""Doc."""\n' + CODE.replace("x + 1", "(x\n + 1)  # why"), True),
        (CODE.replace("1", "1.0"), False),
    ],
)
def test_only_what_code_does_counts(tmp_path, edited, same):
    (tmp_path / "a.py").write_text(CODE)
    (tmp_path / "b.py").write_text(edited)
    assert (file_hash(tmp_path / "a.py") == file_hash(tmp_path / "b.py")) == same


PARAMS = """
runs:
  local: {model: m, task: totals, depths: [4], checks: [arithmetic]}
  served: {model: {name: m, url: "http://localhost/v1"}, task: totals, depths: [5]}
  text: {file: params.yaml, model: m, shards: 1}
  stories: {model: m, task: stories, depths: [3], labels: rollouts}
repair: {policies: [alone]}
"""
ON_A_MODEL = {"decode", "rollouts", "score", "check", "redo"}
FIGURES = {"figures", "report"}
LOCALIZE = {"localize", "repair", *FIGURES}
MEANS = {"means", "residuals", *LOCALIZE}
TRACES = {"traces", *MEANS}


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """A copy of the package, from which plans take their keys."""
    folder = tmp_path_factory.mktemp("edited")
    (folder / "params.yaml").write_text(PARAMS)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(code, "PACKAGE", shutil.copytree(code.PACKAGE, folder / "slipfinder"))
        yield code.PACKAGE


def keys():
    return {(job.stage, *job.runs, job.label): job.key for job in Plan(load_params()).jobs.values()}


def rerun_after(files, line):
    before, texts = keys(), {path: path.read_text() for path in files}
    assert texts
    for path, text in texts.items():
        path.write_text(text + line)
    after = keys()
    for path, text in texts.items():
        path.write_text(text)
    return {job[0] for job in before if before[job] != after[job]}


EDITS = {
    "_cli": set(),
    "_api": set(),
    "_export": set(),
    "_decide": set(),
    "_replay": {"rollouts", *TRACES},  # whose search labels the traces
    "_report": FIGURES,
    "_evaluate": LOCALIZE,
    "_repair": {"redo", "repair", *FIGURES},
    "_localize": MEANS,
    "_checks": {"check", *LOCALIZE},
    "_tasks": {"chains", *ON_A_MODEL, *TRACES},
    "_formats": {"score", *TRACES},
    "_trace": {"chains", *ON_A_MODEL, *TRACES},
    "examples": set(),
    "_models/local": set(),  # the engine, with its kernels
    "_models/served": set(),
    "_models/prices.py": set(),
    "_models/cache.py": set(),
    "_models/template.py": ON_A_MODEL | TRACES,  # which words what a model is asked
    "_progress.py": set(),
    "_errors.py": set(),
    "_files.py": set(),
    "_study/tools": set(),
    "_study/audit": set(),
    "_study/running": set(),
    "_study/stages/means.py": MEANS,
    "_study/stages/decode.py": ON_A_MODEL - {"score"} | TRACES,
}


@pytest.mark.parametrize("part", EDITS)
def test_a_line_added_to_each_file_of_a_part_reruns_these_stages(copy, part):
    files = [copy / part] if part.endswith(".py") else (copy / part).rglob("*.py")
    assert rerun_after(files, "ADDED = 1\n") == EDITS[part]


def test_no_package_is_left_out(copy):
    packages = {path.parent.name for path in copy.glob("*/__init__.py")}
    assert packages <= {part.partition("/")[0] for part in EDITS}


def test_a_comment_reruns_nothing(copy):
    assert not rerun_after(copy.glob("_study/stages/*.py"), "# a comment\n")


def test_the_outline_is_the_same_on_every_python():
    # This digest came out alike on 3.11, 3.12 and 3.13.
    source = "class A:\n  def f(s, *a, b=None): return f'{s!r:>{b}}x{a}' u'y', [i for i in a]"
    assert (
        hashlib.sha256(ascii(outline(ast.parse(source))).encode()).hexdigest()[:16]
        == "1fb891342a38c516"
    )
