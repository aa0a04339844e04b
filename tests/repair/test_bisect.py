import json
import runpy
import shlex
import subprocess
import sys
import threading
from pathlib import Path
from random import Random

import pytest

import slipfinder
from slipfinder import SlipfinderError
from slipfinder._localize.scorer import Scorer
from slipfinder._models.base import Model, Passage
from slipfinder._repair.bisection.bisector import _repair
from slipfinder._trace.trace import Step, Trace

EXAMPLES = Path(__file__).parents[2] / "examples"
STEPS = {"problem": "p", "steps": [f"Step {n}." for n in range(1, 13)]}
SCRIPT = """
import json, os, sys, time
request = json.load(sys.stdin)
with open("calls.log", "a+") as log:
    log.write(f"{request['keep']}\\n")
    log.seek(0)
    if os.path.exists("break") and len(log.readlines()) > 4:
        sys.exit("the database is down")
print("chatter")
print(json.dumps({"passed": request["keep"] < 5}))
"""
REPLAY = "--replay", f"{shlex.quote(sys.executable)} -S replay.py"


def falls_at(step):
    return lambda request: (
        Random(request["seed"]).random() < (0.8 if request["keep"] < step else 0.02)
    )


def test_replays_overrule_a_confident_guess():
    sure = STEPS | {"confidences": [1, 0.01, *[1] * 10]}
    found = slipfinder.bisect(sure, replay=falls_at(9))
    assert (found.located.suspect, found.verdict, found.suspect) == (2, "slip", 9)
    assert sum(step.tried for step in found.steps) == found.replays < 64
    assert found.steps[8].passed > found.steps[9].passed


@pytest.mark.parametrize(
    ("said", "verdict"), [(False, "always-fails"), (True, "unclear"), (None, "unclear")]
)
def test_no_step_is_named_without_a_fall(said, verdict):
    found = slipfinder.bisect(STEPS, replay=lambda request: said, max_replays=40)
    assert (found.verdict, found.replays == 40) == (verdict, said is None)
    assert "first_error" not in found.to_dict()


def test_a_request_holds_what_came_before_and_replays_take_turns_unless_asked():
    asked, threads = [], set()

    def replay(request):
        asked.append(request)
        threads.add(threading.get_ident())
        return request["keep"] < 3

    slipfinder.bisect(STEPS, replay=replay)
    second = next(each for each in asked if each["keep"] == 2)
    assert (second["steps"], second["record"]) == (["Step 1.", "Step 2."], STEPS)
    assert [each["content"] for each in second["messages"]] == ["p", "Step 1.\n\nStep 2."]
    assert len({each["seed"] for each in asked}) == len(asked)
    assert threads == {threading.get_ident()}
    meeting = threading.Barrier(3, timeout=10)
    slipfinder.bisect(STEPS, replay=lambda _: meeting.wait() < 0, parallel=3, max_replays=6)
    with pytest.raises(SlipfinderError, match="True, False or None, not 'no'"):
        slipfinder.bisect(STEPS, replay=lambda _: "no")


@pytest.fixture
def calls(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("replay.py").write_text(SCRIPT)
    return lambda: len(Path("calls.log").read_text().split())


def test_a_broken_command_stops_it_and_the_search_goes_on_under_that_command_alone(
    cli, write, calls
):
    path = write([STEPS, STEPS | {"id": "fine", "passed": True}])
    assert '"keep": ' in cli("bisect", path, *REPLAY, "--dry-run").out
    assert not Path("calls.log").exists()
    Path("break").touch()
    done = cli("bisect", path, *REPLAY)
    assert (done.status, "the database is down" in done.err, calls()) == (2, True, 5)
    Path("break").unlink()
    done = cli("bisect", path, *REPLAY, "--json")
    (row,) = done.rows()
    assert (row["verdict"], row["first_error"], row["label_source"]) == ("slip", 5, "rollouts")
    assert (calls(), "skipped 1 trace that passed" in done.err) == (row["replays"] + 1, True)
    Path("agent.py").write_text("# the script may import this")
    cli("bisect", path, *REPLAY)
    assert calls() == 2 * row["replays"] + 1


def test_a_timeout_is_no_failure(cli, write):
    options = "--replay", "sleep 9", "--timeout", 0.05, "--max-replays", 3, "--json"
    (row,) = cli("bisect", write([STEPS]), *options).rows()
    assert (row["verdict"], row["replays"], row["without"]) == ("unclear", 3, [0, 0])
    assert "did not print" in cli("bisect", write([STEPS]), "--replay", "echo 1").err


def test_the_shops_agent_is_bisected_shown_and_exported(cli, write, tmp_path):
    runs = subprocess.check_output([sys.executable, EXAMPLES / "shop/agent.py"], text=True)
    failed = next(run for run in map(json.loads, runs.splitlines()) if not run["passed"])
    command = (
        "bisect",
        write([failed | {"id": "<b>x"}]),
        "--replay",
        f"{sys.executable} -S {EXAMPLES}/shop/replay.py",
    )
    out = cli(*command, "--html", page := tmp_path / "page.html").out
    assert all(words in out for words in ("slip: step 3 decided it", "█", "a passing replay did"))
    assert ("<polyline" in page.read_text(), "<b>x" in page.read_text()) == (True, False)
    lines = write(cli(*command, "--json").out, "bisected.jsonl")
    cli("export", lines, "--format", "pairs", "--out", pairs := tmp_path / "pairs.jsonl")
    pair = json.loads(pairs.read_text())
    assert pair["prompt"] + pair["rejected"] == failed["messages"]
    assert pair["chosen"][0]["role"] == "assistant"
    assert pair["chosen"] != pair["rejected"]
    assert json.loads(cli("evaluate", lines, "--check", "arithmetic", "--json").out)[
        "labels_are_estimates"
    ]


def test_a_langgraph_thread_is_forked_at_its_checkpoints():
    from langchain_core.messages import AIMessage
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    faults = ["south"]  # only the first pass errs, at its third turn

    def fee(zone: str) -> str:
        """The fee."""
        return zone

    def agent(state):
        turn = len(state["messages"]) // 2 + 1
        zone = faults.pop() if turn == 3 and faults else "north"
        calls = [{"name": "fee", "args": {"zone": zone}, "id": f"c{turn}"}] if turn < 6 else []
        return {"messages": [AIMessage(f"Turn {turn}.", tool_calls=calls)]}

    built = StateGraph(MessagesState).add_node(agent).add_node("tools", ToolNode([fee]))
    built.add_edge(START, "agent").add_edge("tools", "agent").add_conditional_edges(
        "agent", tools_condition
    )
    graph, config = built.compile(InMemorySaver()), {"configurable": {"thread_id": "1"}}
    graph.invoke({"messages": [("user", "Quote for the north.")]}, config)
    recipe = runpy.run_path(EXAMPLES / "langgraph_replay.py")["bisect_thread"]
    found = recipe(
        graph, config, lambda messages: all(each.content != "south" for each in messages)
    )
    assert (found.verdict, found.suspect) == ("slip", 3)
    assert "north" in found.repair.step


class Adder(Model):
    """Goes on from the value that the kept steps reached."""

    def generate(self, requests):
        reached = [(request.prompt.prefill.split() or ["0"])[-1] for request in requests]
        left = [4 - request.prompt.prefill.count("Now") for request in requests]
        return [
            Passage(f"The answer is {int(at) + more}", (), 9, 5)
            for at, more in zip(reached, left, strict=True)
        ]

    def render(self, prompt):
        return prompt.paragraphs()

    def describe(self):
        return {"model": "adder"}


def test_our_own_model_goes_on_from_the_kept_steps(cli, write, monkeypatch):
    monkeypatch.setattr(Scorer, "model", Adder())
    wrong = {
        "problem": "Count to 4.",
        "steps": ["Now 1", "Now 2", "Now 7", "Now 8", "The answer is 8"],
    }
    rows = [wrong | {"confidences": [0.9] * 5, "gold": gold} for gold in (4, 8)]
    done = cli("bisect", write(rows), "--model", "m", "--field", "answer=gold", "--json")
    (row,) = done.rows()
    assert (row["verdict"], row["suspect"], row["tokens"]) == ("slip", 3, 5 * row["replays"])
    assert row["repair"]["chosen"][0]["content"] == "Now 1\nNow 2\nThe answer is 4"
    found = slipfinder.bisect(rows[0], model="m", accept=lambda text: text.endswith("4"))
    assert found.suspect == 3


def test_a_stored_replay_follows_a_modules_code_and_a_null_is_asked_again(cli, write, calls):
    Path("agents").mkdir()
    script = Path("replay.py").rename("agents/replay.py")
    command = "bisect", write([STEPS]), "--replay", f"{sys.executable} -S -m agents.replay"
    for text, total in ((SCRIPT, 2), (SCRIPT, 2), (SCRIPT + "print('null')", 4), (None, 6)):
        if text:
            script.write_text(text)
        cli(*command, "--max-replays", 2)
        assert calls() == total


def said(*texts):
    roles = ["user", "assistant"] * len(texts)
    return [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]


@pytest.mark.parametrize(
    ("replayed", "chosen"),
    [
        (said("q", "a", "r", "good"), said("", "good")[1:]),  # without the system prompt
        (said("q", "another start", "r", "good"), None),
        (said("q", "a", "r", "bad"), None),  # the very failure
    ],
)
def test_a_repair_branches_off_from_the_failure(replayed, chosen):
    steps = [{"text": "a"}, {"text": "bad", "context": "r"}]
    system = {"role": "system", "content": "s"}
    history = lambda keep: [system, *said("q", "a", "r", "bad")[: 1 + 2 * keep]]  # noqa: E731
    trace = Trace("", [Step(**step) for step in steps], is_run=True, history=history)
    found = _repair(trace, 1, replayed, 2)
    assert (found and found.chosen) == chosen
