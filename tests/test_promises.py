"""What a release promises: its public names, its stored formats, and its README."""

import json
import math
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from support.responses import chat

import slipfinder
from slipfinder._cli.app import app
from slipfinder._files import read_json
from slipfinder._models.base import Generate, Prompt
from slipfinder._models.cache import Store
from slipfinder._models.settings import ServedSettings
from slipfinder._study.chains.logits import read_logits, read_problems
from slipfinder._study.load import load_params
from slipfinder._study.store.records import read_record
from slipfinder._study.store.tables import read_table, read_traces

ROOT = Path(__file__).parents[1]
V1 = ROOT / "tests/fixtures/v1"


def section(title):
    return (ROOT / "docs/reference.md").read_text().split(f"## {title}\n")[1].split("\n## ")[0]


def code_in(text):
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`]+)`", text))))


def test_each_public_name_heads_a_row_of_the_reference():
    heads = re.findall(r"^\| (`.*?`) \|", section("Python"), re.MULTILINE)
    listed = {name for head in heads for name in re.findall(r"`(\w+)", head)}
    assert listed == {name for name in slipfinder.__all__ if getattr(slipfinder, name)}


def test_the_reference_gives_each_command_the_options_that_it_has():
    rows = re.findall(r"^\| (`.*?`) \|(.*)\|$", section("Commands"), re.MULTILINE)
    groups = {name: code_in(text) for name, text in rows if name.startswith("`[")}
    for name, command in typer.main.get_command(app).commands.items():
        if not command.hidden:
            (row,) = [head + rest for head, rest in rows if re.match(rf"`{name}\b", head)]
            listed = code_in(row).union(*(groups[group] for group in groups if group in row))
            listed.discard("--")  # which goes before an agent's command
            options = {o for p in command.params for o in (*p.opts, *p.secondary_opts)}
            assert {o for o in listed if o[:2] == "--"} == {o for o in options if o[:2] == "--"}, (
                name
            )


def test_version_1_files_open():
    scaffold, problems = read_problems(V1 / "chains.json")
    (chain,), (trace,) = read_logits(V1 / "logits.safetensors"), read_traces(V1 / "traces.parquet")
    lines = scaffold.lines(problems["d2-0"], [step.value for step in chain])
    assert (
        lines
        == [step.text for step in trace.steps]
        == ["Step 1: 2 + 8 = 10", "Step 2: 10 + 9 = 19"]
    )
    assert [step.confidence for step in chain] == pytest.approx([s.confidence for s in trace.steps])
    assert "".join(read_table(V1 / "scores.parquet")["text"]) == "1 + 1 = 2"
    assert read_record(V1 / "logits.lineage.json")["stage"] == "decode"
    assert read_json(V1 / "redone.json")["chains"]["d4-0"]["alone"]["tokens"]["model"] > 0
    assert load_params(V1 / "params.yaml").runs["smoke"].depths == [4, 5]
    found = slipfinder.locate([0.97, 0.41, 0.88], calibration=V1 / "calibration.json")
    assert found.p_clean == pytest.approx(0.2463, abs=1e-4)


def test_version_1_replies_and_exports_open(cli, tmp_path):
    served = ServedSettings(name="m", url="http://localhost:8000/v1")
    store = Store(V1 / "replies", {}).for_model(served, None)
    reply = store.get(Generate(Prompt.asking("What is 1 + 1?"), 9))
    assert (reply.text, reply.tokens[0].probability, reply.written) == ("2", 0.75, 1)
    for form in ("trl", "processbench"):
        again = tmp_path / f"{form}.jsonl"
        cli("export", V1 / f"export-{form}.jsonl", "--format", "processbench", "--out", again)
        row = json.loads(again.read_text())
        assert (row["steps"], row["label"]) == (["1 + 1 = 2", "2 + 2 = 5"], 1)


def test_a_version_1_calibration_of_text_means_what_it_did():
    weights = json.loads((V1 / "calibration-text.json").read_text())["weights"]
    # One step, whose only number has probability 0.2, beside a sign of 0.99.
    nats = {"": -math.log(0.2), "_all": -math.log(0.2 * 0.99), "_signs": -math.log(0.99)}
    odds = sum(weights[f"surprise{name}"] * math.log(0.1 + value) for name, value in nats.items())
    odds += sum(weights[name] for name in ("intercept", "one_over_position", "is_last"))
    odds += weights["share_done"] / 2
    found = slipfinder.locate(chat("+29"), calibration=V1 / "calibration-text.json")
    assert found.p_clean == pytest.approx(1 / (1 + math.exp(odds)))


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("chains.json", read_problems),
        ("logits.safetensors", read_logits),
        ("logits.lineage.json", read_record),
        ("calibration.json", slipfinder.Calibration.load),
    ],
)
def test_a_newer_version_is_refused(tmp_path, name, read):
    newer = re.sub(rb'(version\\?": )1', rb"\g<1>9", (V1 / name).read_bytes(), count=1)
    (tmp_path / name).write_bytes(newer)
    with pytest.raises(slipfinder.SlipfinderError, match="upgrade slipfinder"):
        read(tmp_path / name)


def test_the_readmes_python(tmp_path):
    readme = (ROOT / "README.md").read_text()
    options = {"cwd": tmp_path, "capture_output": True, "text": True, "check": True}
    (code,) = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    assert (
        subprocess.run([sys.executable, "-c", code], **options).stdout.strip()
        == code.split("# ")[-1].strip()
    )


def test_the_readmes_headline_is_the_committed_runs():
    # From git, since `make run` on other hardware rewrites the file with other rounding.
    shown = subprocess.run(
        ["git", "show", "HEAD:reports/metrics.json"], cwd=ROOT, capture_output=True
    )
    if shown.returncode:
        pytest.skip("needs a git checkout")
    totals = json.loads(shown.stdout)["totals"]
    readme = " ".join((ROOT / "README.md").read_text().split())
    erring = totals["localization"]["all"]
    found = erring["first"]
    assert f"confidence finds {found['first-slip']:.0%} of first slips" in readme
    assert f"the best guess finds {found[erring['strongest_baseline']]:.0%}" in readme
    assert f"With a check it finds {found['checked']:.0%}" in readme
    before, after = (totals["repair"][policy]["accuracy"] for policy in ("none", "located"))
    assert f"final accuracy from {before:.0%} to {after:.0%}" in readme


def test_links_in_the_docs_lead_somewhere():
    def places(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return ["", *(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings)]

    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for name, place in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            assert not place or place in places(target), (page.name, name, place)
