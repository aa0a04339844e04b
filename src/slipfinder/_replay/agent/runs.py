"""Run the agent's command once: in a fresh copy of the folder, behind the proxy."""

import os
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from slipfinder._command import Command, CommandError, Ended
from slipfinder._files import Json
from slipfinder._formats.library.recording import VERSION
from slipfinder._keeper import CANNOT_START
from slipfinder._models.meter import Meter
from slipfinder._replay.agent.fresh_values import replaced
from slipfinder._replay.agent.proxy import Proxy
from slipfinder._replay.agent.routes import pointing_at
from slipfinder._replay.agent.session import Script, Session
from slipfinder._replay.agent.workspace import Workspaces, workspaces

CANNOT_TELL = 125  # as `git bisect run` has it


class Commands(NamedTuple):
    agent: Command
    test: Command | None = None
    reset: Command | None = None

    def stop(self) -> None:
        for command in filter(None, self):
            command.stopped.set()


class Run(NamedTuple):
    task: str
    folder: str
    session: Session
    passed: bool | None
    why_unknown: str  # if it cannot tell
    printed: str  # the end of the agent's output


@dataclass(frozen=True)
class Agent:
    commands: Commands
    proxy: Proxy
    workspaces: Workspaces

    def run(self, task: str, script: Script | None = None) -> Run:
        with self.workspaces.fresh() as folder:
            # No kept command may act on the user's own folder, nor on a copy that is gone.
            paths = {str(self.workspaces.source): str(folder)}
            if self.commands.reset:
                ended = _run_in(folder, self.commands.reset, task, paths)
                if ended.status != 0:
                    raise self.commands.reset.broke(ended, "failed")
            session = Session(script, paths | ({script.folder: str(folder)} if script else {}))
            with self.proxy.serving(session) as url:
                ended = _run_in(folder, self.commands.agent, task, paths, pointing_at(url))
            if session.error:
                raise session.error
            passed, why = self._outcome(ended, folder, task, paths)
        if not passed and (outage := next(iter(session.outages.values()), "")):
            passed, why = None, outage
        if session.awaits:
            passed, why = None, f"the agent did not ask for {session.awaits} of the kept replies"
        return Run(task, str(folder), session, passed, why, self.proxy.without_keys(ended.printed))

    def line_for(self, run: Run) -> Json:
        """What a recording holds of a run, besides its id and its group."""
        notes = [f"It cannot tell: {run.why_unknown}."] if run.passed is None else []
        if run.session.difference:
            notes.append(f"Its kept steps went otherwise: {run.session.difference}.")
        return {
            "passed": run.passed,
            "notes": notes,
            "recording_version": VERSION,
            "stdin": self.proxy.without_keys(run.task),
            "folder": run.folder,
            "has_test": bool(self.commands.test),
            "live_calls": run.session.live,
            "refused_calls": run.session.refused,
            "tape": run.session.tape.packed(),
        }

    def _outcome(
        self, ended: Ended, folder: Path, task: str, paths: dict[str, str]
    ) -> tuple[bool | None, str]:
        judge, who = self.commands.agent, "the agent"
        if self.commands.test and ended.status is not None:
            judge, who = self.commands.test, "the test"
            (output := folder.with_name(f"{folder.name}.out")).write_text(ended.out)
            ended = _run_in(folder, judge, task, paths, {"SLIPFINDER_OUTPUT": str(output)})
            if ended.status in (CANNOT_START - 1, CANNOT_START):
                raise judge.broke(ended, "could not be run")
        if ended.status is None:
            return None, f"{who} ran past the timeout of {judge.seconds:g} seconds"
        if ended.status == CANNOT_TELL:
            return None, f"{who} exited with {CANNOT_TELL}"
        return ended.status == 0, ""


def _run_in(
    folder: Path,
    command: Command,
    task: str,
    paths: dict[str, str],
    variables: dict[str, str] | None = None,
) -> Ended:
    own = replace(command, words=[replaced(word, paths) for word in command.words])
    env = os.environ | {"PWD": str(folder)} | (variables or {})
    ended = own.run(replaced(task, paths), folder, env)
    if command.stopped.is_set():
        raise CommandError("the run was stopped")
    return ended


@contextmanager
def agent_for(
    commands: Commands, meter: Meter, logprobs: bool = False, left_out: Collection[Path] = ()
) -> Iterator[Agent]:
    """`left_out` are files that no copy of the folder gets."""
    with closing(Proxy(meter, logprobs)) as proxy, workspaces(left_out) as copies:
        yield Agent(commands, proxy, copies)
