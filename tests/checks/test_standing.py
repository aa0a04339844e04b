"""The suspect is the first error that stands, and a run's outcome is not told to the critic."""

import json

import pytest
from support.hosted import Hosted
from support.server import scripted

import slipfinder

STEPS = ["17 * 3 = 41.", "Wait, 17 * 3 = 51.", "Then 51 + 9 = 70.", "The answer is 70."]


def test_a_sum_that_was_put_right_is_not_the_slip():
    found = slipfinder.locate({"steps": STEPS}, checks=["arithmetic"])
    assert (found.verdict, found.suspect, found.recovered) == ("slip", 3, [1])
    sound = {"steps": STEPS[:2], "confidences": [0.4, 0.99]}
    assert slipfinder.locate(sound, checks=["arithmetic"]).verdict == "clean"
    assert slipfinder.locate({"steps": STEPS[1::-1]}, checks=["arithmetic"]).verdict == "slip"


def test_evaluate_scores_the_error_that_its_labels_mean(cli, write):
    any_kind = {"problem": "p", "steps": STEPS, "label": 0}
    decisive = {"steps": STEPS, "first_error": 3, "label_source": "rollouts"}
    for row, counted in ((any_kind, 1), (decisive, 0)):
        metrics = slipfinder.evaluate([row], checks=["arithmetic"])
        assert (
            metrics["localization"]["all"]["first"]["checked"],
            metrics["recovered_counted"],
        ) == (1, counted)
    assert (
        "first error of any kind" in cli("evaluate", write([any_kind]), "--check", "arithmetic").out
    )


def test_the_critic_reasons_first_and_may_blame_a_tool(cli, write):
    reply = {"reason": "r", "recovered": [1], "first_error": 3, "quote": "", "category": "stale"}
    with scripted(
        server := Hosted(lambda _: json.dumps(reply | {"blame": "tool", "fix": "f"}))
    ) as url:
        check = "{name: critic, categories: {stale: an old value is used}}"
        options = "--check", check, "--model", "m", "--url", url, "--json"
        (row,) = cli("locate", write([{"steps": STEPS}]), *options).rows()
    assert [row[key] for key in ("suspect", "recovered", "blame", "fix")] == [3, [1], "tool", "f"]
    (body,) = server.answered
    keys = body["response_format"]["json_schema"]["schema"]["properties"]
    assert (next(iter(keys)), keys["category"]["enum"]) == ("reason", ["stale", "other"])
    assert "- stale: an old value is used" in body["messages"][0]["content"]


def test_a_failed_run_is_never_clean_and_the_critic_is_not_told(critic):
    rows = [{"steps": ["a", "b"], "reward": reward} for reward in (0, 1)]
    with scripted(server := Hosted()) as url:
        done = critic(url, "--field", "passed=reward", rows=rows)
    assert [(row["verdict"], row["passed"]) for row in done.rows()] == [
        ("unclear", False),
        ("clean", True),
    ]
    assert len(server.answered) == 1  # so both were asked in the same words


@pytest.mark.parametrize(
    ("false", "later", "recovered"),
    [
        ("$1,200 * 3 = $3,500.", r"Wait, 3 \times 1200 = 3600.", [1]),
        ("17 * 3 + 9 = 51 + 9 = 70.", "Wait, 17 * 3 + 9 = 60.", [1]),
        ("17 * 3 + 9 = 70.", "Wait, 17 * 3 + 9 = 51 + 9 = 60.", [1]),
        ("17 * 3 + 9 = 70.", "Again, 17 * 3 + 9 = 51 + 9 = 70.", []),
        ("8 - 3 = 4.", "And 3 - 8 = -5.", []),
    ],
)
def test_a_sum_is_put_right_however_it_is_written(false, later, recovered):
    assert (
        slipfinder.locate({"steps": [false, later]}, checks=["arithmetic"]).recovered == recovered
    )
