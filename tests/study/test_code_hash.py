import ast
import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

import grimp
import pytest
from support.contract import unkeyed

import slipfinder
from slipfinder._study.lineage.code import file_hash, outline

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


def test_the_contract_breaks_where_a_stage_imports_what_it_is_not_keyed_by():
    graph = grimp.build_graph("slipfinder", exclude_type_checking_imports=True, cache_dir=None)
    assert list(unkeyed(graph)) == []
    graph.add_import(
        importer="slipfinder._study.stages.decode", imported="slipfinder._report.pages"
    )
    assert "imports slipfinder._report.pages" in next(unkeyed(graph))


PARAMS = """
runs:
  local: {model: m, task: totals, depths: [4]}
  served: {model: {name: m, url: "http://localhost/v1"}, task: totals, depths: [5]}
  text: {file: params.yaml, model: m, shards: 1}
repair: {policies: [alone]}
"""
MODEL_JOBS = """
from slipfinder._cli.jobs import load_plan
for job in load_plan().jobs.values():
    if job.params.models:
        print(f"{job.stage}-{job.label}", job.key)
"""
LOCAL, SERVED = {"decode-d4-0", "redo-d4-0"}, {"decode-d5-0", "redo-d5-0"}


def keys_after(folder, edits):
    """Each model job's key, with these texts replaced in a copy of the package."""
    copy = shutil.copytree(Path(slipfinder.__file__).parent, folder / "slipfinder")
    for module, old, new in edits:
        code = (copy / f"{module}.py").read_text()
        assert old in code
        (copy / f"{module}.py").write_text(code.replace(old, new, 1))
    (folder / "params.yaml").write_text(PARAMS)
    output = subprocess.check_output([sys.executable, "-c", MODEL_JOBS], cwd=folder, text=True)
    return dict(line.split() for line in output.splitlines())


@pytest.fixture(scope="module")
def unedited(tmp_path_factory):
    return keys_after(tmp_path_factory.mktemp("unedited"), [])


@pytest.mark.parametrize(
    ("edits", "rerun"),
    [
        (
            [
                ("_models/driver", '"""', '"""A new comment. '),
                ("_report/findings", "\ndef ", "\nN = 1\ndef "),
                ("_evaluate/bootstrap", "\ndef ", "\nN = 1\ndef "),
                ("_localize/verdict", "LEAD = 1.5", "LEAD = 2"),
            ],
            set(),
        ),
        ([("_models/served/transport", "_SECONDS = 10", "_SECONDS = 2")], SERVED),
        ([("_models/local/model", "\nclass ", "\nN = 1\nclass ")], LOCAL | {"score-part0"}),
        ([("_formats/replies", "\ndef ", "\nN = 1\ndef ")], {"score-part0"}),
        ([("_study/datasets", "\n_SCORES = ", "\n_SCORES = None or ")], {"score-part0"}),
        ([("_repair/moves", "\ndef ", "\nN = 1\ndef ")], {"redo-d4-0", "redo-d5-0"}),
    ],
    ids=["comment, report and analysis", "server", "engine", "replies", "datasets", "repair"],
)
def test_an_edit_reruns_the_model_jobs_that_it_can_change(tmp_path, unedited, edits, rerun):
    edited = keys_after(tmp_path, edits)
    assert {job for job in unedited if edited[job] != unedited[job]} == rerun


def test_the_outline_is_the_same_on_every_python():
    # This digest came out alike on 3.11, 3.12 and 3.13.
    source = "class A:\n  def f(s, *a, b=None): return f'{s!r:>{b}}x{a}' u'y', [i for i in a]"
    assert (
        hashlib.sha256(ascii(outline(ast.parse(source))).encode()).hexdigest()[:16]
        == "1fb891342a38c516"
    )
