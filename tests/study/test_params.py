import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support.dag import keys_in_a_new_process

from slipfinder._errors import SlipfinderError
from slipfinder._study.load import load_params
from slipfinder._study.plan import Plan
from slipfinder._study.tools.folder import make_study, presets

RUN = "runs:\n  a:\n    model: some/model\n    task: totals\n"


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(text):
        Path("params.yaml").write_bytes(text.encode())
        return Plan(load_params())

    return make


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            RUN + "    dephts: [4]",
            "params.yaml:5: runs.a.dephts: unknown key; did you mean 'depths'?",
        ),
        (
            RUN + "    prompt: {sytem: x}",
            "runs.a.prompt.sytem: unknown key; did you mean 'system'?",
        ),
        (RUN + "    depths: [0]", "runs.a.depths.0: should be greater than or equal to 1, not 0"),
        (RUN + "    chains_per_depth: true", "should be a whole number, not true"),
        (RUN + "    task: cyclic", "params.yaml:5: 'task' is given twice"),
        (
            RUN + "    prompt: {line: '{stpe}'}",
            "runs.a.prompt: unknown placeholder {stpe}; did you mean 'step'?",
        ),
        (RUN + "    prompt: {reverse: '{valu}'}", "runs.a.prompt.reverse: unknown placeholder"),
        (RUN + "    shards: 2", "params.yaml:5: runs.a.shards: unknown key"),
        (
            RUN.replace("some/model", "{name: m, dtpe: auto}"),
            "a.model.dtpe: unknown key; did you mean 'dtype'?",
        ),
        (
            RUN.replace("some/model", "{name: m, url: 'http://h', key_nv: K}"),
            "did you mean 'key_env'?",
        ),
        (
            RUN + "analysis: {localizers: ['random:Random']}",
            "Random is not a localizer: it lacks scores",
        ),
        (
            RUN + "    checks: [revers]",
            "runs.a.checks: unknown check 'revers'; did you mean 'reverse'?",
        ),
        (RUN + "    checks: [again, again]", "list each check once"),
        (RUN + "    checks: [{name: again, belw: 0.5}]", "unknown key 'belw'"),
        (RUN + "    checks: [verifier]", "give the check 'verifier' a model"),
        (
            RUN.replace("totals", "cyclic") + "    checks: [reverse]",
            "needs a task with a reverse line",
        ),
        (RUN + "    file: x", "exactly one of task, questions, file and dataset"),
        (RUN + "analysis: {signal: margn}", "did you mean 'margin'?"),
        (RUN + "repair: {policies: [revers]}", "did you mean 'reverse'?"),
        (RUN + "repair: {policies: [escalate]}", "add 'stronger'"),
        (RUN + "compute: {device: gpu}", "'auto', 'cuda', 'mps' or 'cpu'"),
        (RUN + "version: 2", "newer than this slipfinder reads"),
        (RUN + "\tx: 1", "params.yaml:5: not valid YAML"),
        (RUN + "x: &x [*x]", "past the limit"),
        (
            RUN.replace("totals", "totls"),
            "runs.a.task: unknown task 'totls'; did you mean 'totals'?",
        ),
        (RUN.replace("totals", "{name: totals, digts: 2}"), "did you mean 'digits'?"),
        (RUN.replace("totals", "{name: totals, digits: 0}"), "runs.a.task: digits must be from 1"),
        (RUN.replace("totals", "{name: cyclic, order: odd}"), "runs.a.task.order: "),
        (RUN.replace("totals", "'nowhere:Task'"), "No module named 'nowhere'"),
        (RUN.replace("some/model", "./gone"), "runs.a.model: there is no folder"),
        (RUN.replace("some/model", "{name: m, url: 'http://me:pw@host/v1'}"), "with no password"),
        (RUN.replace("  a:", "  ../a:"), "letters, digits"),
        ("runs: {a: {file: gone.jsonl}}", "runs.a.file: there is no file"),
        ("", "expected settings"),
    ],
)
def test_a_mistake_is_refused_with_its_key_and_fix(plan, text, message):
    with pytest.raises(SlipfinderError) as error:
        plan(text)
    assert message in str(error.value)


def keys(plan):
    return {job.key for job in plan.jobs.values()}


def test_how_a_file_was_saved_changes_no_key(plan):
    assert keys(plan("\ufeff# mine\r\n\r\n" + RUN.replace("\n", "\r\n"))) == keys(plan(RUN))


def test_letter_case_and_quoted_numbers_read_like_clean_ones(plan):
    params = plan(RUN + "compute: {device: CPU, batch_size: '8'}").params
    assert (params.compute.device, params.compute.batch_size) == ("cpu", 8)


def test_runs_share_equal_shards(plan):
    assert (
        len(plan(RUN + "  b: {model: some/model, task: totals, depths: [7, 8]}").stage("decode"))
        == 5
    )


def test_repair_settings_leave_the_first_pass_alone(plan):
    first, second = (plan(RUN + f"repair: {{policies: [{name}]}}") for name in ("alone", "reverse"))
    changed = {job.stage for job in second.jobs.values() if job.key not in keys(first)}
    assert changed == {"redo", "repair", "figures", "report"}


def test_more_chains_keep_the_repaired_shards(plan):
    few, many = (
        plan(RUN + f"    chains_per_depth: {n}\nrepair: {{policies: [alone]}}") for n in (150, 300)
    )
    assert {job.key for job in few.stage("redo")} < keys(many)


def test_an_input_file_is_keyed_by_its_content(plan):
    found = []
    for content in "aba":
        Path("x.jsonl").write_text(content)
        found.append(keys(plan("runs: {a: {file: x.jsonl, model: m}}")))
    assert found[0] == found[2]
    assert found[0].isdisjoint(found[1])


STATUS_OF_EACH = """
import os, sys
from slipfinder._cli.app import main
for folder in sys.argv[1:]:
    os.chdir(folder)
    try:
        main(["status"])
    except SystemExit as ended:
        assert not ended.code, folder
"""


def test_every_preset_plans_without_torch(tmp_path):
    for preset in presets():
        make_study(tmp_path / preset, preset)
        (tmp_path / preset / "labelled.jsonl").touch()  # which the preset `agent` expects
    command = [sys.executable, "-X", "importtime", "-c", STATUS_OF_EACH, *tmp_path.iterdir()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not {"torch", "huggingface_hub"} & set(done.stderr.split())


def test_init_never_overwrites(cli, tmp_path):
    (tmp_path / "Snakefile").write_text("mine")
    done = cli("init", tmp_path)
    assert (done.status, [path.name for path in tmp_path.iterdir()]) == (2, ["Snakefile"])
    assert "would overwrite" in done.err
    assert "did you mean 'smoke'" in cli("init", tmp_path / "x", "--preset", "smok").err


def test_what_cannot_change_a_result_changes_no_shard(plan):
    served = (
        RUN.replace("some/model", "{name: m, url: 'http://localhost/v1'%s}")
        + "repair: {policies: [%s]}"
    )
    before = plan(served % ("", "alone, vote-3"))
    assert keys(plan(served % (", key_env: OTHER", "vote-3, alone"))) == keys(before)
    assert {job.key for job in plan(served % (", parameters: 7", "alone")).stage("decode")} < keys(
        before
    )


def test_a_task_without_a_reverse_line_asks_alone(plan):
    text = RUN.replace("totals", "cyclic") + "repair: {policies: [reverse-random]}"
    assert plan(text).stage("redo")[0].params.policies == ["none", "alone-random"]
    assert plan(text).notes == ["Run a has no reverse line, so 'alone' runs for 'reverse'."]


def test_the_module_that_makes_a_task_is_keyed(tmp_path):
    (tmp_path / "params.yaml").write_text(RUN.replace("totals", "'mine:make'"))
    found = set()
    for size in (3, 4):
        code = f"from slipfinder.examples.lookup import Lookup\ndef make(): return Lookup({size})"
        (tmp_path / "mine.py").write_text(code)
        found.add(keys_in_a_new_process("decode", tmp_path))
    assert len(found) == 2


def test_keys_that_are_null_count_as_left_out(plan):
    nulls = RUN.replace("some/model", "{name: some/model, url: null}") + "    file: null"
    assert keys(plan(nulls)) == keys(plan(RUN))


def decode_keys(plan):
    return {job.key for job in plan.stage("decode")}


def test_a_server_is_keyed_by_its_model_and_revision(plan):
    def served(url, revision="1"):
        return RUN.replace("some/model", f"{{name: m, url: '{url}', revision: '{revision}'}}")

    before = decode_keys(plan(served("http://localhost:80/v1")))
    assert decode_keys(plan(served("http://127.0.0.1/v1/"))) == before
    assert decode_keys(plan(served("http://localhost:80/v1", "2"))).isdisjoint(before)


def test_a_server_without_a_revision_is_keyed_by_its_url(plan):
    one, other = (
        RUN.replace("some/model", f"{{name: m, url: 'http://{host}/v1'}}") for host in "ab"
    )
    assert decode_keys(plan(one)).isdisjoint(decode_keys(plan(other)))


@pytest.mark.parametrize("file", ["tokenizer_config.json", "additional_chat_templates/a.jinja"])
def test_a_served_model_is_keyed_by_its_name_and_its_tokenizers_files(plan, tiny_folder, file):
    shutil.copytree(tiny_folder, "one")
    run = RUN.replace("some/model", "{name: m, url: 'http://a/v1', tokenizer: one}")
    before = decode_keys(plan(run))
    assert decode_keys(plan(run.replace("name: m,", "name: other,"))).isdisjoint(before)
    Path("one", file).parent.mkdir(exist_ok=True)
    Path("one", file).write_text("{}")
    assert decode_keys(plan(run)).isdisjoint(before)


def test_a_folder_is_keyed_by_the_files_that_are_loaded(plan, tiny_folder):
    shutil.copytree(tiny_folder, "one")
    before = decode_keys(plan(RUN.replace("some/model", "one")))
    Path("one").rename("two")
    for name in ("README.md", "trainer_state.json", "notes.txt", "train.py"):
        Path("two", name).write_text("mine")
    assert decode_keys(plan(RUN.replace("some/model", "two"))) == before
    Path("two/chat_template.jinja").write_text("{{ messages }}")
    assert decode_keys(plan(RUN.replace("some/model", "two"))).isdisjoint(before)


def test_located_loads_a_checks_model_apart_from_the_stronger_one(plan):
    text = RUN + "    checks: [{name: judge, model: {name: some/model, revision: other}}]\n"
    jobs = plan(text + "repair: {policies: [located, escalate], stronger: a/big}").stage("redo")
    roles = {job.params.policies[1]: list(job.params.models) for job in jobs}
    assert roles == {"escalate": ["model", "stronger"], "located": ["model", "checker"]}


@pytest.mark.parametrize("name", presets())
def test_a_preset_spells_out_the_keys_that_dvc_exp_can_set(name):
    """`dvc exp run -S` refuses a key that the file lacks."""
    given = yaml.safe_load(presets()[name].read_text())
    assert given["analysis"].keys() >= {
        "signal",
        "signals",
        "resamples",
        "folds",
        "coverage",
        "seed",
    }
    assert given["repair"].keys() >= {"policies", "threshold", "budget", "temperature", "seed"}
    for run in given["runs"].values():
        wanted = {"checks"} | ({"seed", "depths", "chains_per_depth"} if "task" in run else set())
        wanted |= {"samples", "temperature", "top_p", "thinking"} if "max_tokens" in run else set()
        assert wanted <= {*run, *run.get("sweep", ())}
