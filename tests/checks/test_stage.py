"""Checks and the policy `located` in the DAG, with real Snakemake."""

import json
from collections import Counter

import pytest
from support.server import scripted
from support.simulate import records, simulate
from support.study import Study, append

from slipfinder._study.store.tables import read_table

pytestmark = pytest.mark.slow
FROM_LOCALIZE = Counter(["localize", "repair", "figures", "report"])
MINE = """
class Mine:
    def check(self, step):
        answer = yield from step.write(f"Is it {step.text}?", max_tokens=2)
        return {"short": len(answer) < 3}
"""


def test_adding_or_editing_a_check_reruns_only_that_check(tmp_path, tiny_folder, write):
    study = Study.tiny(tmp_path / "study", tiny_folder)
    study.set("runs.a.chains_per_depth", 4)
    study.set("runs.a.checks", ["reverse"])
    assert study.jobs("snakemake", "all_check", "all_residuals")["check"] == 1
    write(MINE, "study/mine.py")
    study.set("runs.a.checks", ["reverse", "mine:Mine"])
    assert study.jobs() == FROM_LOCALIZE + Counter(check=1)
    assert "check mine_Mine-d3-0" in study.run("slipfinder", "lineage", "reports/report.md")
    append(study.folder / "mine.py", "CHANGED = 1\n")
    assert study.planned() == FROM_LOCALIZE + Counter(check=1)


def test_a_files_traces_are_checked_whatever_their_ids(tmp_path, tiny_folder, write):
    study, chains = Study.tiny(tmp_path / "study", tiny_folder), simulate(60, 0)
    rows = [
        row | {"id": "same", "steps": [f"1 + 1 = {2 + wrong}" for wrong in chain.label.slips]}
        for row, chain in zip(records(chains), chains, strict=True)
    ]
    write(rows, "study/a.jsonl")
    study.set("runs.a", {"file": "a.jsonl", "checks": ["arithmetic"]})
    assert study.jobs()["check"] == 1
    assert len(list(study.folder.glob("results/checks/*.parquet"))) == 2  # shards of that one job
    metrics = json.loads(study.read("reports/metrics.json"))["a"]
    assert metrics["localization"]["all"]["first"]["checked"] == 1
    assert "| checked | 1.00" in study.read("reports/report.md")


def test_a_served_judge_needs_no_logprobs_on_chains(tmp_path, tiny_folder):
    study = Study.tiny(tmp_path / "study", tiny_folder)
    study.set("runs.a.chains_per_depth", 2)
    with scripted(lambda _: (200, {"choices": [{"message": {"content": "No."}}]})) as url:
        study.set("runs.a.checks", [{"name": "judge", "model": {"name": "j", "url": url}}])
        study.run("snakemake", "all_check")
    (shard,) = study.folder.glob("results/checks/*.parquet")
    assert read_table(shard)["number_yes"].tolist() == [0.1] * 6
