"""Replays of a recorded run. The agent's own tools rebuild their state from the kept replies."""

from collections import defaultdict
from dataclasses import replace

from slipfinder._errors import SkippedError, SlipfinderError, UnfitModelError
from slipfinder._formats.calls import action_of
from slipfinder._formats.conversation import Conversation, Message
from slipfinder._formats.library.recording import is_recording, tape_of
from slipfinder._formats.turns import has_work, run_trace
from slipfinder._formats.wire.apis import APIS
from slipfinder._formats.wire.conversation import conversation_on
from slipfinder._formats.wire.tape import Reply, Tape
from slipfinder._formats.written_calls import with_written_calls
from slipfinder._models.driver import Program, done
from slipfinder._replay.agent.fresh_values import carried_over, replaced
from slipfinder._replay.agent.runs import Agent, Run
from slipfinder._replay.agent.session import Script
from slipfinder._replay.branches import Replayed, against
from slipfinder._replay.evidence import Asked, Seen
from slipfinder._replay.replayers import Replays, in_threads
from slipfinder._replay.search import Move
from slipfinder._trace.text.steps import TextSettings
from slipfinder._trace.trace import Trace


def _refuse_unless_replayable(trace: Trace, agent: Agent) -> None:
    if not (is_recording(trace.record)):
        raise SlipfinderError("'slipfinder record' did not make it, so it needs --replay COMMAND")
    if trace.record["has_test"] and not agent.commands.test:
        raise SlipfinderError("it was recorded with --test; give that again")
    if trace.passed is None:
        raise SkippedError("it is not known to have failed, so there is nothing to bisect")


class AgentReplays(Replays):
    """With `rescue`, that model does the live turns. How it leaves the run then shows nothing."""

    def __init__(self, trace: Trace, agent: Agent, rescue: str | None = None) -> None:
        _refuse_unless_replayable(trace, agent)
        self._trace, self._agent, self.rescue = trace, agent, rescue
        self.can_ask, self.calls = not rescue, 0
        self._has_rescued = False  # whether any live call has got a reply
        self._others = defaultdict[tuple[int, bool], list[Reply]](list)  # by place and "differs"
        self._replaying = in_threads(self._replay, agent.commands.stop)
        self._asking = in_threads(self._ask_again, agent.proxy.stop_asking)

    def begin(self) -> Program[tuple[list[Seen], str]]:
        """Keep every step. Later replays are served from this one, whose requests have keys."""
        record, steps = self._trace.record, len(self._trace.steps)
        tape = tape_of(record)
        run = self._run(Script(tape, record["folder"], len(tape.calls), goes_on=False))
        if fault := _unfaithful(run, may_ask_more=bool(record["refused_calls"])):
            is_flaky = bool(run.passed) and not run.session.difference
            return done(([Seen(steps, True, steps) if is_flaky else Seen(steps, None)], fault))
        order = sorted(run.session.twins, key=run.session.twins.__getitem__)
        calls = [run.session.tape.calls[n] for n in order]
        calls = [
            new._replace(parent=old.parent) for new, old in zip(calls, tape.calls, strict=True)
        ]
        self._script = Script(Tape(run.session.tape.items, calls), run.folder, 0, model=self.rescue)
        self._targets = [run.session.targets[n] for n in order]
        self._as_recorded = {new: old for old, new in run.session.new_values.items()}
        self._as_recorded[run.folder] = record["folder"]
        return done(([Seen(steps, False, None if self.rescue else steps)], ""))

    def replay(self, move: Move, seed: int) -> Program[Replayed]:
        others = self._others[move.keep, True] or self._others[move.keep, False]
        return self._replaying((move.keep, others.pop(0) if move.kind == "force" else None))

    def ask_again(self, keep: int) -> Program[Asked | None]:
        reply = yield from self._asking(keep)
        self._count(1)
        if not (reply and has_work(reply.message)):
            return None
        old, new = map(_as_a_turn, (self._script.reply(self._cut(keep)), reply))
        is_reworded = old.text().split() != new.text().split()
        differs = action_of(old) != action_of(new) or (is_reworded and not action_of(old))
        if differs or is_reworded:
            self._others[keep, differs].append(reply)
        return Asked(keep, differs, is_reworded)

    def _cut(self, keep: int) -> int:
        """How many calls come before the step after so many."""
        steps = self._trace.steps
        source = steps[keep].source if keep < len(steps) else None
        return source.messages[0] if source else len(self._script.tape.calls)

    def _ask_again(self, keep: int) -> Reply | None:
        number, tape = self._cut(keep), self._script.tape
        request = tape.calls[number].request
        target = self._targets[number]
        return self._agent.proxy.ask_again(target, APIS[request.api], tape.as_sent(request))

    def _replay(self, asked: tuple[int, Reply | None]) -> Replayed:
        keep, instead = asked
        run = self._run(replace(self._script, kept=self._cut(keep), instead=instead))
        if self.rescue and run.session.refused and not self._has_rescued:
            raise UnfitModelError(
                f"the provider refuses the requests for '{self.rescue}'. The agent printed: "
                f"{run.printed or 'nothing'}"
            )
        if run.passed is None or run.session.difference:
            return Replayed(Seen(keep, None, was_forced=bool(instead)))
        if not run.session.tape.calls:  # its first request was refused
            return Replayed(Seen(keep, None))
        chat = with_written_calls(conversation_on(self._with_old_values(run)))
        new = run_trace(chat, TextSettings())
        seen = Seen(keep, run.passed, was_forced=bool(instead))
        if not self.rescue:
            seen = against(self._trace, new, seen, trusts_kept=True)
        return Replayed(seen, new)

    def _with_old_values(self, run: Run) -> Tape:
        """A fresh id in a call does not make it another call."""
        back = {now: old for old, now in run.session.new_values.items()}
        back[run.folder] = self._script.folder
        values = self._as_recorded | {
            now: self._as_recorded.get(old, old) for now, old in back.items()
        }
        tape = _in_order(run)
        calls = [
            call._replace(reply=Reply(call.reply.api, carried_over(call.reply.body, values)))
            for call in tape.calls
        ]
        return Tape([replaced(item, values) for item in tape.items], calls)

    def _run(self, script: Script) -> Run:
        run = self._agent.run(self._trace.record["stdin"], script)
        self._count(run.session.live)
        self._has_rescued |= run.session.live > run.session.refused
        return run

    def _count(self, calls: int) -> None:
        self.calls = (self.calls or 0) + calls


def _as_a_turn(reply: Reply) -> Message:
    return with_written_calls(Conversation([reply.message], is_stored_run=True)).replies[0]


def _in_order(run: Run) -> Tape:
    """The served calls first, as they were recorded: conversations side by side can overtake."""
    tape, twins = run.session.tape, run.session.twins
    order = sorted(range(len(tape.calls)), key=lambda n: (n not in twins, twins.get(n, n)))
    places: dict[int | None, int] = {old: new for new, old in enumerate(order)}
    calls = [tape.calls[n]._replace(parent=places.get(tape.calls[n].parent)) for n in order]
    return Tape(tape.items, calls)


def _unfaithful(run: Run, may_ask_more: bool) -> str:
    if run.session.difference:
        return run.session.difference
    if run.passed is None:
        printed = f". It printed: {run.printed}" if run.printed else ""
        return f"{run.why_unknown}{printed}"
    if run.session.unserved and not may_ask_more:
        return "the agent made more calls than it did then"
    return "it passed" if run.passed else ""
