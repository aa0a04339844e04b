import json
import os
import runpy
import shlex
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path
from random import Random

import psutil
import pytest

import slipfinder
from slipfinder import SlipfinderError
from slipfinder._api.scorer import Scorer
from slipfinder._models.base import Model, Passage
from slipfinder._replay.sentences import conclusion

EXAMPLES = Path(__file__).parents[2] / "examples"
SHOP = Path(__file__).parents[1] / "support/shop"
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
print(json.dumps({"passed": request["id"] == "fine" or request["keep"] < 5}))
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


def test_a_broken_command_stops_it_and_the_search_goes_on(cli, write, calls):
    path = write([STEPS, STEPS | {"id": "fine", "passed": True}])
    assert '"keep": ' in cli("bisect", path, *REPLAY, "--dry-run").out
    assert not Path("calls.log").exists()
    Path("break").touch()
    done = cli("bisect", path, *REPLAY)
    assert (done.status, "the database is down" in done.err, calls()) == (2, True, 5)
    (journal,) = stored()
    assert "Step" not in journal.read_text()
    Path("break").unlink()
    done = cli("bisect", path, *REPLAY, "--json")
    (row,) = done.rows()
    assert (row["verdict"], row["first_error"], row["label_source"]) == ("slip", 5, "rollouts")
    assert (calls(), "skipped 1 trace that passed" in done.err) == (row["replays"] + 1, True)
    assert stored() == []


def stored():
    return [path for path in Path(os.environ["XDG_CACHE_HOME"]).rglob("*") if path.is_file()]


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_a_changed_agent_is_never_proved_by_old_replays(
    cli, write, calls, monkeypatch, is_interrupted
):
    script = SCRIPT.replace("< 5", '< int(os.environ["SLIP"])')
    Path("replay.py").write_text(script + 'assert request["id"] != os.environ["STOP"]')
    path = write([STEPS | {"id": "first"}, STEPS | {"id": "second"}])
    monkeypatch.setenv("SLIP", "5")
    monkeypatch.setenv("STOP", "second" if is_interrupted else "")
    assert cli("bisect", path, *REPLAY, "--json").rows()[0]["suspect"] == 5
    monkeypatch.setenv("SLIP", "8")
    monkeypatch.setenv("STOP", "")
    assert [row["first_error"] for row in cli("bisect", path, *REPLAY, "--json").rows()] == [8, 8]


HANGS = """
import os, signal, sys, time
def clean_up(*_):
    time.sleep(0.2)
    os.rename(f"{os.getpid()}.busy", f"{os.getpid()}.done")
    sys.exit()
signal.signal(signal.SIGTERM, clean_up)
open(f"{os.getpid()}.busy", "w").close()
time.sleep(60)
"""


def test_ctrl_c_stops_parallel_replays_and_lets_them_clean_up(write, tmp_path):
    write(HANGS, "hangs.py")
    replay = f"sh -c '{sys.executable} -S hangs.py; true'"  # whose shell ends at once
    command = [sys.executable, "-m", "slipfinder", "bisect", write([STEPS]), "--replay", replay]
    listens = partial(signal.signal, signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen([*command, "--parallel", "3"], cwd=tmp_path, preexec_fn=listens) as ours:
        while len(list(tmp_path.glob("*.busy"))) < 3 and ours.poll() is None:
            time.sleep(0.02)
        ours.send_signal(signal.SIGINT)
        ours.wait(30)
    done = [int(path.stem) for path in tmp_path.glob("*.done")]
    assert (len(done), list(filter(psutil.pid_exists, done))) == (3, [])


@pytest.mark.parametrize("seconds", ["-1", "0", "nan"])
def test_a_timeout_has_to_be_positive(cli, write, seconds):
    done = cli("bisect", write([STEPS]), "--replay", "true", "--timeout", seconds)
    assert (done.status, "above 0" in done.err) == (2, True)


def test_a_timeout_is_no_failure(cli, write):
    options = "--replay", "sleep 9", "--timeout", 0.05, "--max-replays", 3, "--json"
    (row,) = cli("bisect", write([STEPS]), *options).rows()
    assert (row["verdict"], row["replays"], row["without"]) == ("unclear", 3, [0, 0])
    assert "did not print" in cli("bisect", write([STEPS]), "--replay", "echo 1").err


def test_the_shops_agent_is_bisected_shown_and_exported(cli, write, tmp_path):
    runs = subprocess.check_output([sys.executable, SHOP / "agent.py"], text=True)
    failed = next(run for run in map(json.loads, runs.splitlines()) if not run["passed"])
    command = (
        "bisect",
        write([failed | {"id": "<b>x"}]),
        "--replay",
        f"{sys.executable} -S {SHOP}/replay.py",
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


def test_a_langgraph_thread_goes_on_from_copies_with_its_user_and_its_settings():
    from langchain_core.messages import AIMessage
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    faults = ["south"]  # only the first pass errs, at its fourth turn

    def fee(zone: str) -> str:
        """The fee."""
        return zone

    def agent(state, config):
        turn = sum(message.type == "ai" for message in state["messages"]) + 1
        zone = faults.pop() if turn == 4 and faults else config["configurable"]["zone"]
        calls = [{"name": "fee", "args": {"zone": zone}, "id": f"c{turn}"}] if turn % 3 else []
        return {"messages": [AIMessage(f"Turn {turn}.", tool_calls=calls)]}

    def passes(messages):
        said = [each.content for each in messages]
        return "south" not in said and said.count("Again.") == 1 and said[-1] == "Turn 6."

    built = StateGraph(MessagesState).add_node(agent).add_node("tools", ToolNode([fee]))
    built.add_edge(START, "agent").add_edge("tools", "agent")
    graph = built.add_conditional_edges("agent", tools_condition).compile(InMemorySaver())
    config = {"configurable": {"thread_id": "1", "zone": "north"}}
    for asked in ("Quote for the north.", "Again."):
        graph.invoke({"messages": [("user", asked)]}, config)
    before = list(graph.get_state_history(config))
    found = runpy.run_path(EXAMPLES / "langgraph_replay.py")["bisect_thread"](graph, config, passes)
    assert (found.verdict, found.suspect, "north" in found.repair.step) == ("slip", 4, True)
    assert all(step.passed == step.tried for step in found.steps[:4])
    assert list(graph.get_state_history(config)) == before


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


def shipping(request, forgets=False, rewords=False):
    """Ten calls, of which the seventh is wrong nine times in ten. The first opens the depot."""
    rng, calls = (
        Random(request["seed"]),
        [
            each["tool_calls"][0]["function"]["arguments"]
            for each in request["messages"]
            if each.get("tool_calls")
        ],
    )
    is_open = not (forgets and calls)
    messages = list(request["messages"])
    for turn in range(len(calls) + 1, 11):
        calls.append(json.dumps({"to": "C41" if turn == 7 and rng.random() < 0.9 else f"C{turn}"}))
        call = {"id": f"c{rng.random()}", "function": {"name": "ship", "arguments": calls[-1]}}
        said = rng.choice(["Next.", "And now."]) if rewords else "Next."
        messages.append({"role": "assistant", "content": said, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": "shipped"})
    return {"passed": is_open and "C41" not in str(calls), "messages": messages}


FAILED = shipping({"seed": 1, "messages": [{"role": "user", "content": "Ship them."}]})


@pytest.mark.parametrize("rewords", [False, True])
def test_a_slip_that_is_made_nine_times_in_ten_is_found_where_a_replay_leaves(rewords):
    found = [
        slipfinder.bisect(FAILED, replay=partial(shipping, rewords=rewords), seed=seed)
        for seed in range(5)
    ]
    proved = [each for each in found if each.verdict == "slip"]
    assert (len(proved) >= 3, {each.suspect for each in proved}) == (True, {7})
    assert 'called ship({"to": "«C41»"}). In ' in conclusion(proved[0])
    assert proved[0].steps[3].p_repeated > 0.95 > proved[0].steps[6].p_repeated


def test_a_command_that_forgets_the_tools_state_proves_nothing():
    def replay(request):
        said = shipping(request, forgets=True)
        return said | {"passed": not request["keep"]}

    first_differs = json.loads(json.dumps(FAILED).replace("C1\\", "C0\\"))
    for seed in range(10):
        found = slipfinder.bisect(first_differs, replay=replay, seed=seed)
        assert (found.verdict, "may not restore" in found.notes[-1]) == ("unclear", True)
    assert "No control" in slipfinder.bisect(STEPS, replay=falls_at(9)).notes[-1]


def test_the_control_is_a_passing_replay_before_any_other_run(cli, write, tmp_path):
    (script := tmp_path / "replay.py").write_text(
        "import json, sys\nasked = json.load(sys.stdin)\n"
        "said = [{'role': role, 'content': text} for turn in ('New.', 'b', 'c') "
        "for role, text in (('assistant', turn), ('user', 'On.'))]\n"
        "messages = asked['messages'] + said[2 * asked['keep']:]\n"
        "print(json.dumps({'passed': asked['id'] == 'easy' or not asked['keep'], "
        "'messages': messages}))"
    )
    turns = [{"role": "user", "content": "Go."}]
    for text in "abc":
        turns += [{"role": "assistant", "content": text}, {"role": "user", "content": "On."}]
    rows = [{"id": name, "passed": name == "easy", "messages": turns} for name in ("easy", "hard")]
    words = "--split", "turns", "--json", "--replay", f"{sys.executable} -S {script}"
    (row,) = cli("bisect", write(rows), *words).rows()
    assert (row["verdict"], "may not restore" in row["notes"][-1]) == ("unclear", True)
