"""Benchmarks of agents: Who&When, AgentProcessBench, tau-bench and its successor."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._formats.conversation import Conversation, Record, aside, error_text
from slipfinder._formats.format import Format, has, holds
from slipfinder._formats.plain import lower_keys
from slipfinder._formats.requests import as_group_chat, requested
from slipfinder._trace.trace import Label, Steps

_NAMES_A_RUN = ("data_source", "query_index", "sample_index")


def _run(record: Record, key: str, **about: Any) -> Conversation:
    return replace(requested(record, record[key]), is_stored_run=True, **about)


def _step_of(index: int, steps: Steps) -> int:
    """The number of the turn that holds a message, or else of the one before it."""
    starts = [step.source.messages[0] for step in steps if step.source]
    return max(bisect_right(starts, index), 1)


def _who_and_when(record: Record) -> list[Conversation]:
    index, run = int(record["mistake_step"]), _run(record, "history")
    if not 0 <= index < len(record["history"]):
        raise SlipfinderError(f"'mistake_step' is {index}, which is no place in its history")
    as_group_chat(
        run.messages, lower_keys(record), is_known=isinstance(record.get("system_prompt"), Mapping)
    )

    def label(steps: Steps) -> Label:
        found = Label.from_first_error(_step_of(index, steps), len(steps))
        return replace(found, agent=str(record.get("mistake_agent") or ""))

    if index not in (reply.index for reply in run.replies):
        run.notes.append(
            "Its label names a message that is no agent's, so the turn before it counts."
        )
    return [replace(run, label=label)]


def _agent_process_bench(record: Record) -> list[Conversation]:
    def label(steps: Steps) -> Label:
        marks = record["step_labels"].items()
        wrong = {_step_of(int(index), steps) for index, mark in marks if mark == -1}
        return Label(tuple(number in wrong for number in range(1, len(steps) + 1)))

    name = (
        ":".join(str(record[key]) for key in _NAMES_A_RUN) if holds(record, *_NAMES_A_RUN) else ""
    )
    return [_run(record, "messages", label=label, id=name)]


def _trial(record: Record, key: str, reward: Any) -> Conversation:
    task = str(record["task_id"])
    name = f"{task}/{record['trial']}" if record.get("trial") is not None else task
    # tau-bench itself counts a reward within 1e-6 of 1 as a pass.
    return _run(
        record, key, id=name, group=task, passed=None if reward is None else reward > 1 - 1e-6
    )


def _tau(record: Record) -> list[Conversation]:
    run = _trial(record, "traj", record["reward"])
    if not record["traj"] and (error := (record.get("info") or {}).get("error")):
        run.notes.append(f"the harness failed: {error_text(error)}")
    return [run]


def _tau2(results: Record) -> list[Conversation]:
    """A file of results holds the policy once, beside all its simulations."""
    policy = ((results.get("info") or {}).get("environment_info") or {}).get("policy")
    runs = [
        _trial(
            {"system": policy, **each}, "messages", (each.get("reward_info") or {}).get("reward")
        )
        for each in results.get("simulations", [results])
    ]
    if results.get("tasks"):
        for run in runs:
            run.messages.append(aside("the task's scenario and criteria"))
    return runs


FORMATS = [
    Format("who-and-when", has("history", "mistake_step"), _who_and_when),
    Format(
        "agentprocessbench",
        lambda r: "messages" in r and isinstance(r.get("step_labels"), Mapping),
        _agent_process_bench,
    ),
    Format("tau-bench", has("task_id", "reward", "traj"), _tau),
    Format(
        "tau2-bench",
        lambda r: (
            holds(r, "tasks", "simulations") or holds(r, "task_id", "reward_info", "messages")
        ),
        _tau2,
    ),
]
