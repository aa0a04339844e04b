"""The default rule on every kind of trace, and that every way in gives the same verdicts."""

import json
import math
from random import Random

import pytest
from support.dag import run_study
from support.responses import chat, entries
from support.server import scripted

import slipfinder
from slipfinder import SlipfinderError
from slipfinder._study.store.tables import read_table

SAYS, WHOLE = f"{__name__}:Says", f"{__name__}:Whole"
SEEN = []


class Says:
    """Its number is the one that ends the step."""

    def check(self, step):
        SEEN.append(repr(step))
        return {"score": float(step.text.split()[-1])}


class Whole:
    def __init__(self, found=None):
        self.found = found

    def check_trace(self, trace):
        SEEN.append(repr(trace))
        if self.found is not None:
            return self.found
        why = {"reason": "It guesses.", "category": "guess", "quote": "maybe"}
        return {
            number: {"ok": 0.1, **why} if "maybe" in text else {"ok": 0.95}
            for number, text in enumerate(trace.texts, 1)
        }


def sums(count, false_at=None):
    return [f"{n} + 1 = {n + 1 + (n == false_at)}" for n in range(1, count + 1)]


def verdict(record, *checks):
    found = slipfinder.locate(record, checks=checks)
    return found.verdict, found.suspect


@pytest.mark.parametrize("confidences", [None, [0.9] * 50, [0.3] + [1] * 49])
def test_a_proof_convicts_however_late_it_comes(confidences):
    record = {"steps": sums(50, 41)} | ({"confidences": confidences} if confidences else {})
    found = slipfinder.locate(record, checks=["arithmetic"])
    assert (found.verdict, found.suspect, found.reason) == ("slip", 41, "41 + 1 = 43 is false.")
    assert found.steps[40].p_first_slip == pytest.approx(0.7)


def test_with_nothing_to_go_by_it_is_unclear_and_says_what_would_help():
    found = slipfinder.locate({"steps": sums(3)}, checks=["arithmetic"])
    assert found.verdict == "unclear"
    assert "--model" in found.notes[0]
    assert math.isnan(found.steps[0].confidence)
    assert (
        json.loads(json.dumps(found.to_dict(), allow_nan=False))["steps"][0]["confidence"] is None
    )
    with pytest.raises(SlipfinderError, match="--model"):
        slipfinder.locate({"steps": sums(3)})


def test_a_hint_stays_a_hint():
    problem = "A shop has 9 pens. It sells 2. It buys 4. How many?"
    record = {"problem": problem, "steps": ["It has 9.", "9 + 4 = 13", "So 13."]}
    assert verdict(record, "facts") == ("unclear", 2)


def test_a_verifier_is_not_outvoted():
    assert verdict({"steps": ["a 0.99", "b 0.3", "c 0.99"]}, SAYS) == ("unclear", 2)
    assert verdict({"steps": ["a 0.9"] * 40 + ["b 0.1"]}, SAYS) == ("slip", 41)
    assert verdict({"steps": ["a 0.95"] * 40}, SAYS)[0] == "clean"
    assert verdict({"steps": ["a 0.95", "b 0.5"]}, SAYS)[0] == "unclear"


def test_a_judge_without_logprobs_fails_the_build(cli, write):
    def answer(body):
        last = body["messages"][0]["content"].split("\n\n")[-2]
        return 200, {
            "choices": [{"message": {"content": "No" if last == "41 + 1 = 43" else "Yes"}}]
        }

    file = write([{"problem": "Count.", "steps": sums(50, 41)}])
    with scripted(answer) as url:
        judge = json.dumps({"name": "judge", "model": {"name": "j", "url": url}})
        done = cli("locate", file, "--check", judge, "--fail-on", "slip", "--json")
    assert (done.status, done.rows()[0]["suspect"]) == (1, 41)


def test_a_reason_convicts_a_step_that_the_model_was_sure_of():
    record = {"steps": ["a", "maybe b", "c"], "confidences": [0.9, 0.9999, 0.9]}
    found = slipfinder.locate(record, checks=[WHOLE])
    assert (found.verdict, found.suspect, found.category, found.quote) == (
        "slip",
        2,
        "guess",
        "maybe",
    )


@pytest.mark.parametrize(
    ("found", "cause"),
    [({0: {}}, "names step 0"), ({"ok": 1}, "names step 'ok'"), ({1: 0.5}, "not a mapping")],
)
def test_a_whole_trace_check_that_answers_amiss_is_named(found, cause):
    with pytest.raises(SlipfinderError, match=f"Whole.*{cause}"):
        slipfinder.locate({"steps": ["a"]}, checks=[{"name": WHOLE, "found": found}])


def labelled(kind, count=12):
    """Too few to fit on, so that the default rule speaks everywhere."""
    rng, rows = Random(kind), []
    for index in range(count):
        first = rng.choice([None, 1, 2, 3]) if index < 8 else None
        steps = sums(3, first if index % 2 else None)
        steps = [
            f"maybe {s}" if n == first and not index % 2 else s for n, s in enumerate(steps, 1)
        ]
        row = {"id": f"t{index}", "problem": f"Count {index}.", "first_error": first}
        kinds = {
            "bare": {"steps": steps},
            "plain": {"steps": steps, "confidences": [rng.uniform(0.4, 1) for _ in steps]},
            "logged": {
                "response": chat(
                    "\n".join(steps), entries("\n".join(steps), str(index % 5)), name=f"t{index}"
                )
            },
        }
        rows.append(row | kinds[rng.choice([*kinds]) if kind == "mixed" else kind])
    return rows


@pytest.mark.parametrize("checks", [["arithmetic"], ["arithmetic", WHOLE]], ids=["step", "both"])
@pytest.mark.parametrize("kind", ["bare", "plain", "logged", "mixed"])
def test_locate_evaluate_repair_and_the_dag_agree(kind, checks, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = labelled(kind)
    located = [verdict(row, *checks) for row in rows]

    run_study(
        {"file": str(write(rows)), "checks": checks}, "report" if kind == "bare" else "repair"
    )
    picks = read_table(tmp_path / "results/localization/a.parquet")
    assert [*zip(picks.verdict_checked, picks.suspect_checked, strict=True)] == located

    metrics = slipfinder.evaluate(rows, checks=checks)["verdicts"]["checked"]
    stored = json.loads((tmp_path / "results/localization/a.json").read_text())["verdicts"][
        "checked"
    ]
    answered = sum(said != "unclear" for said, _ in located) / len(rows)
    assert metrics["answered"]["value"] == pytest.approx(answered, abs=1e-6)
    assert metrics["f1"]["value"] == stored["f1"]["value"]

    with scripted(lambda _: (200, chat("The answer is 4."))) as url:
        pairs = [
            (row, said)
            for row, said in zip(rows, located, strict=True)
            if "steps" not in row or "confidences" in row
        ]
        for row, said in pairs[:3]:
            repaired = slipfinder.repair(row, model={"name": "m", "url": url}, checks=checks)
            assert (repaired.verdict, repaired.suspect) == said


@pytest.mark.parametrize("logprobs", [True, False])
def test_watch_agrees_on_the_steps_so_far_and_reads_the_whole_once(logprobs):
    steps = ["1 + 1 = 2", "maybe 2 + 1 = 3", "3 + 1 = 5", "So 5."]
    text = "\n".join(steps)
    stream = [
        {
            "choices": [
                {
                    "delta": {"content": t["token"]},
                    "logprobs": {"content": [t]} if logprobs else None,
                }
            ]
        }
        for t in entries(text)
    ] + [{"choices": [{"delta": {}, "finish_reason": "stop"}]}]
    SEEN.clear()
    watched = list(slipfinder.watch(stream, checks=["arithmetic", WHOLE]))
    assert len(SEEN) == 1
    for count, found in enumerate(watched, 1):
        so_far = "\n".join(steps[:count])
        record = chat(so_far) if logprobs else {"steps": steps[:count]}
        checks = ["arithmetic", WHOLE] if count == len(steps) else ["arithmetic"]
        assert (found.verdict, found.suspect) == verdict(record, *checks)
    assert [found.suspect for found in watched[2:]] == [3, 2]


def test_changing_the_labels_changes_nothing_that_a_check_sees(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seen = []
    for first in (1, 2, None):
        SEEN.clear()
        rows = [{"id": "a", "steps": ["a 0.9", "b 0.2"], "first_error": first}]
        slipfinder.evaluate(rows, checks=[SAYS, WHOLE])
        run_study({"file": str(write(rows)), "checks": [SAYS, WHOLE]}, "localize")
        seen.append(SEEN.copy())
    assert seen[0] == seen[1] == seen[2] != []
