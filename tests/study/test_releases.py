"""Study folders as earlier releases stored them, each with its own copies of the rules.

Those from release 2 on were made on scripted models, and have every kind of run.
"""

import json
import subprocess
import tarfile
from pathlib import Path

import pytest
import yaml
from support import careless, teller
from support.dag import run_plan
from support.study import Study, append

import slipfinder
from slipfinder._models.settings import BACKENDS
from slipfinder._study.load import load_params
from slipfinder._study.plan import Plan
from slipfinder._study.tools.folder import RULES_VERSION
from slipfinder.workflow import plan_for

FIXTURES = Path(__file__).parents[1] / "fixtures"
ON_A_MODEL = {"decode", "score", "rollouts", "check"}
# Sentences, random shuffles, and intervals, which are now wider on few problems.
REWORDED = ("limits", "repair_skipped", "null", "low", "high")
# Figures that count verdicts, whose bars have risen.
REWORDED += ("answered", "right_when_answered", "right_on_erring", "right_on_clean", "missed")
REWORDED += ("false_alarms", "unclear", "f1", "f1_always_answering")
REWORDED += ("wrong_called_clean", "right_called_clean")
RENAMED = {"default rule": "first-slip", "default rule with checks": "unfitted"}
RENAMED |= {"calibrated fusion": "checked"}


@pytest.fixture
def stored(tmp_path, monkeypatch):
    for backend in (careless, teller):
        monkeypatch.setitem(BACKENDS, backend.__name__.removeprefix("support."), backend.__name__)
        backend.ASKED.clear()

    def unpack(release):
        with tarfile.open(FIXTURES / f"v{release}/study.tar.xz") as archive:
            archive.extractall(tmp_path / "study", filter="data")
        monkeypatch.chdir(tmp_path / "study")
        subprocess.run(["git", "init", "--quiet"], check=True)
        return metrics()

    return unpack


def metrics():
    return json.loads(Path("reports/metrics.json").read_text())


def differences(old, new, path=""):
    if path.endswith("/methods"):  # rows, of which ours now have the names of the other tables
        new = {row["method"]: row["first_slips"] for row in new}
        names = RENAMED | ({} if "unfitted" in new else {"default rule with checks": "checked"})
        old = {names.get(row["method"], row["method"]): row["first_slips"] for row in old}
    if not isinstance(old, dict):
        is_sentence = isinstance(old, str) and old.endswith(".")
        return [] if old == new or is_sentence else [(path, old, new)]
    keys = (key for key in old if key not in REWORDED and not key.endswith(("_low", "_high")))
    return [each for key in keys for each in differences(old[key], new[key], f"{path}/{key}")]


BETWEEN = [pytest.param(release, marks=pytest.mark.slow) for release in (2, 3, 4)]


@pytest.mark.parametrize("release", [1, *BETWEEN, 5])
def test_it_opens_and_after_upgrade_and_keep_runs_no_model_and_has_its_figures(
    stored, cli, release
):
    before, found = stored(release), slipfinder.results()
    assert found.traces.steps.sum() == len(found.steps) == found.steps.p_first_slip.count()
    assert "decode" in cli("lineage", "reports/report.md").out
    assert cli("upgrade").status == cli("keep").status == 0
    ran = set(run_plan(Plan(load_params())))
    # Release 2 left the policy `located` out on free text, so those redos are new work.
    assert not ran & (ON_A_MODEL if release == 2 else {*ON_A_MODEL, "redo"})
    assert not careless.ASKED
    assert not (changed := differences(before, metrics())), changed
    assert cli("verify").status == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("release", "command"), [(1, "dvc repro"), (2, "snakemake"), (3, "snakemake"), (4, "snakemake")]
)
def test_its_own_rules_stop_and_the_upgraded_ones_run_no_model(stored, cli, release, command):
    stored(release)
    study = Study(Path.cwd())
    if release < 4:
        assert "slipfinder._stages" in study.run("snakemake", status=1)  # as the changelog says
    else:
        assert "slipfinder upgrade" in study.run("snakemake", status=2)
    status = cli("status")
    assert "slipfinder upgrade" in status.out + status.err
    assert cli("upgrade").status == cli("keep").status == 0
    if release == 2:
        study.set("repair.policies", [])
    ran = set(study.jobs(*command.split()))
    assert "report" in ran
    assert not ran & {*ON_A_MODEL, "redo"}
    assert cli("verify").status == 0


@pytest.mark.parametrize(
    ("change", "advice"), [(-1, "slipfinder upgrade"), (1, "upgrade slipfinder")]
)
def test_rules_of_another_version_say_what_to_do(change, advice, capsys):
    with pytest.raises(SystemExit) as stopped:
        plan_for(None, RULES_VERSION + change)
    assert advice in f"{stopped.value} {capsys.readouterr().err}"


def test_prune_deletes_no_shard_that_keep_could_adopt(stored, cli):
    stored(1)
    shards = [*Path("results/logits").iterdir(), *Path("results/scores").iterdir()]
    assert "slipfinder upgrade" in cli("prune", "--delete").err
    cli("upgrade")
    assert cli("prune", "--delete").err.startswith("note: 'slipfinder keep' can adopt 2 stored")
    assert all(path.exists() for path in shards)
    assert "kept 2 shards" in cli("keep").err


def test_upgrade_keeps_a_copy_of_what_it_replaces_and_the_users_settings(stored, cli):
    stored(1)
    append(Path("Snakefile"), "# mine\n")
    append(Path("slurm/config.yaml"), "latency-wait: 99\n")
    mine = {name: Path(name).read_text() for name in ("Snakefile", "params.yaml")}
    assert "updated: Snakefile" in cli("upgrade").out
    assert Path("Snakefile.old").read_text() == mine["Snakefile"] != Path("Snakefile").read_text()
    assert Path("params.yaml").read_text() == mine["params.yaml"]
    assert yaml.safe_load(Path("slurm/config.yaml").read_text())["latency-wait"] == 99
    assert "updated" not in cli("upgrade").out


def test_a_changed_answer_is_not_kept_with_its_rollouts(stored, cli):
    stored(2)
    file = Path("questions.jsonl")
    file.write_text(file.read_text().replace('"answer": ', '"answer": 1', 1))
    cli("upgrade")
    kept = cli("keep").out
    assert "logits/q0" in kept
    assert "rollouts" not in kept


@pytest.mark.slow
def test_every_policy_still_gives_its_figures(stored):
    before = stored(3)
    run_plan(Plan(load_params()))
    assert careless.ASKED
    del before["questions"]  # whose labels now come from another search
    assert differences(before, metrics()) == []
