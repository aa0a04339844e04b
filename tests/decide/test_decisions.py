"""`causes` and `compare`."""

import json
import re

import numpy as np
import pytest
import yaml
from support.hosted import Hosted
from support.server import scripted

import slipfinder
from slipfinder._evaluate.bootstrap import clustered_share, paired_change


def line(task, passed, category=None, reason="", tool="book", trial=""):
    steps = [{"text": "<script>x", "calls": [tool], "source": {"messages": [3]}}]
    verdict = "slip" if category else "clean" if passed else "unclear"
    about = {"id": f"t{task}{trial}", "group": f"t{task}", "passed": passed, "verdict": verdict}
    return about | {
        "suspect": 1,
        "steps": steps,
        "category": category,
        "reason": reason,
        "fix": "Ask first.",
    }


# A style fault is commonest, but as common where runs pass. The policy fault is what sinks them.
PILE = [
    *(line(n, False, "policy", f"It changes a basic economy flight {n}.") for n in range(8)),
    *(line(n, n >= 20, "style", "It is too | curt.") for n in range(10, 30)),
    *(line(n, n >= 32) for n in range(30, 40)),
]


def test_causes_are_ranked_by_the_failures_that_they_may_explain(cli, write, tmp_path):
    found = json.loads(cli("causes", path := write(PILE), "--json").out)
    policy, style = found["causes"]
    assert (policy["name"], policy["explains"], style["explains"]) == ("policy, calling book", 8, 0)
    assert (policy["failed"]["value"], policy["passed"]["value"], found["unexplained"]) == (
        0.4,
        0,
        2,
    )
    assert (len(policy["examples"]), policy["fix"]) == (3, "Ask first.")
    page = tmp_path / "a.html"
    assert "t0, step 1 (message 3)" in cli("causes", path, "--html", page).out
    links = re.findall(r'href="#([\w-]+)"', html := page.read_text())
    assert len(links) == 8
    assert all(f'id="{link}"' in html for link in links[:2])
    assert links[2:] == [f"trace-{n}-step-1" for n in range(1, 7)]  # which the page's script draws
    assert html.count("<script>") == 1
    assert r"too \| curt" in cli("causes", path, "--markdown").out
    assert "own making" in cli("causes", write([row | {"saw_answer": True} for row in PILE])).out


def namer(body):
    system, asked = (message["content"] for message in body["messages"])
    assert "passed" not in asked
    if "Group them" in system:
        return json.dumps({"causes": [{"name": "basic economy", "description": "d", "fix": "f"}]})
    name = re.search(r"^- (.*):", system, re.MULTILINE)[1]
    lines = enumerate(asked.splitlines(), 1)
    return json.dumps({number: name if "economy" in text else "other" for number, text in lines})


def test_a_model_proposes_causes_that_users_can_edit(cli, write):
    with scripted(server := Hosted(namer)) as url:
        command = "causes", (path := write(PILE)), "--model", "m", "--url", url, "--json"
        first = json.loads(cli(*command).out)["causes"]
        saved = path.with_name("input.causes.yaml")
        saved.write_text(saved.read_text().replace("basic economy", "my name").replace(": d", ":"))
        second = json.loads(cli(*command).out)["causes"]
        saved.write_text(yaml.safe_dump({"version": 2}))
        assert "upgrade slipfinder" in cli(*command).err
    assert [(each["name"], each["runs"]) for each in first] == [("basic economy", 8), ("other", 20)]
    assert (second[0]["name"], second[0]["fix"], len(server.answered)) == ("my name", "f", 3)


def test_a_user_may_write_the_causes_with_no_version_and_any_text(cli, write):
    own = write(
        "causes:\n- name: basic economy\n  fix: 2026-13-45\n- {name: no, fix: 2026-01-02}", "c.yaml"
    )
    with scripted(Hosted(lambda body: namer(body).replace('"no"', '"basic economy"'))) as url:
        done = cli("causes", write(PILE), "--model", "m", "--url", url, "--causes", own, "--json")
    assert json.loads(done.out)["causes"][0]["fix"] == "2026-13-45"


def test_compare_pairs_by_task_and_gates(cli, write):
    old = write(
        [line(n, True, trial=f"-{t}") for n in range(30) for t in range(1 + n % 3)], "old.jsonl"
    )
    new = write([line(n, n >= 15, "policy" if n < 15 else None) for n in range(32)], "new.jsonl")
    done = cli("compare", old, new, "--json", "--fail-on", "worse")
    found = json.loads(done.out)
    assert (done.status, found["verdict"], found["tasks"], found["left_out"]) == (1, "worse", 30, 2)
    assert (found["pass_rate"]["old"], found["pass_rate"]["change"]["value"]) == (1, -0.5)
    assert (len(found["flipped"]), found["causes"][0]["verdict"]) == (15, "grew")
    whole = write([line(n, True) for n in range(32)], "whole.jsonl")
    assert cli("compare", new, whole, "--fail-on", "worse").out.startswith("better")
    few = write([line(n, n > 0) for n in range(4)], "few.jsonl")
    assert re.search(r"(?s)unclear.*About \d+ tasks", cli("compare", old, few).out)
    assert "--field passed=" in cli("compare", old, write([line(1, None)])).err


@pytest.mark.parametrize(("tasks", "trials"), [(3, 1), (3, 20), (8, 4), (50, 1), (50, 4)])
def test_two_samples_of_one_agent_are_seldom_called_worse(tasks, trials):
    rng, worse = np.random.default_rng(0), 0
    for _ in range(600):
        old, new = rng.binomial(trials, rng.beta(1, 1, tasks), (2, tasks)) / trials
        worse += paired_change(new - old, np.full(tasks, trials))["high"] < 0
    assert worse / 600 <= 0.05


@pytest.mark.parametrize(
    ("problems", "each", "share"), [(9, 1, 0.9), (5, 6, 0.9), (12, 4, 0.5), (60, 3, 0.2)]
)
def test_a_shares_interval_covers_it_on_few_problems(problems, each, share):
    rng, totals = np.random.default_rng(0), np.full(problems, float(each))
    rates = rng.beta(2 * share, 2 * (1 - share), (600, problems))
    found = [clustered_share(rng.binomial(each, row).astype(float), totals) for row in rates]
    assert np.mean([at["low"] <= share <= at["high"] for at in found]) >= 0.93


def test_nine_of_nine_is_wilsons_interval():
    assert clustered_share(np.ones(9), np.ones(9)) == pytest.approx(
        {"value": 1, "low": 0.7009, "high": 1}, abs=1e-4
    )


def test_no_cause_leads_where_none_is_commoner_in_failures(cli, write):
    out = cli("causes", write([line(n, n % 2 == 0, "style") for n in range(10)])).out
    assert ("No named cause" in out, "may explain the most" in out) == (True, False)


def test_one_task_is_never_enough(cli, write):
    old, new = (write([line(0, way)], f"{way}.jsonl") for way in (True, False))
    out = " ".join(cli("compare", old, new).out.split())
    assert re.search(r"unclear.*About \d+ tasks.*--field group=", out)


def test_the_gate_stays_shut_while_it_cannot_look(cli, write, tmp_path):
    old = write([line(n, True) for n in range(30)], "old.jsonl")
    failed = [line(n, False, "policy") for n in range(30)]
    waiting = "--model", "m", "--batch-out", tmp_path / "asked.jsonl"
    assert cli("compare", old, write(failed), *waiting, "--fail-on", "worse").status == 2
    bisected = write([row | {"replays": 9} for row in failed])
    assert cli("compare", bisected, bisected, "--fail-on", "worse").status == 2
    found = json.loads(cli("compare", old, bisected, "--json").out)
    assert (found["verdict"], "leaves out" in found["notes"][0]) == ("unclear", True)


def test_a_dry_run_prices_the_causes_and_saves_none(cli, write):
    with scripted(Hosted()) as url:
        options = "--model", "gpt-4o-mini", "--url", url, "--dry-run"
        out = cli("causes", path := write(PILE), *options).out
    # One proposal, and two tries at assigning the nine distinct reasons.
    assert ("Requests: at most 3," in out, "at most $" in out) == (True, True)
    assert not path.with_name("input.causes.yaml").exists()


def test_flips_come_worse_first_and_count_a_move_from_a_half(cli, tmp_path):
    def file(name, outcomes):
        rows = (
            {"id": f"{task}{n}", "group": task, "passed": passed, "confidences": [0.5]}
            for task, pair in outcomes.items()
            for n, passed in enumerate(pair)
        )
        (tmp_path / name).write_text("\n".join(map(json.dumps, rows)))
        return tmp_path / name

    yes, half, no = (True, True), (True, False), (False, False)
    old = file("old.jsonl", {"a": no, "b": half, "c": yes, "d": yes})
    new = file("new.jsonl", {"a": yes, "b": no, "c": no, "d": yes})
    flipped = json.loads(cli("compare", old, new, "--json").out)["flipped"]
    assert [each["task"] for each in flipped] == ["c", "b", "a"]
    assert "2 tasks flipped for the worse, and 1 for the better." in cli("compare", old, new).out


def test_a_long_system_prompt_takes_one_line(cli, write):
    turns = [("system", "Rule.\n\n" * 99), ("user", "Add."), ("assistant", "1 + 1 = 3")]
    rows = [{"messages": [{"role": role, "content": text} for role, text in turns]}]
    out = cli("locate", write(rows), "--split", "turns", "--check", "arithmetic").out
    assert sum("Rule." in line for line in out.splitlines()) == 1


def test_a_broken_line_of_raw_runs_is_named(cli, write):
    good = json.dumps({"id": "a", "passed": True, "confidences": [0.5]})
    path = write(f'{good}\n{{"id": "b",}}\n')
    with pytest.warns(match=":2: not valid JSON.*no outcome"):
        slipfinder.compare(path, path)


def test_a_page_takes_a_suspect_that_a_spreadsheet_wrote(cli, write, tmp_path):
    path = write([row | {"suspect": 1.0} for row in PILE])
    assert cli("causes", path, "--html", tmp_path / "a.html").status == 0
    assert 'href="#trace-1-step-1"' in (tmp_path / "a.html").read_text()
