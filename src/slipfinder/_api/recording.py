"""Record an agent's runs."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json, digest
from slipfinder._replay.agent.recording_file import RecordingFile
from slipfinder._replay.agent.routes import VARIABLES
from slipfinder._replay.agent.runs import Agent, Run
from slipfinder._replay.agent.tasks import Task


def waiting_runs(
    agent: Agent, tasks: Sequence[Task], trials: int, out: RecordingFile
) -> dict[str, Task]:
    """By id, the runs that the file lacks. Every task has its first trial before any its second."""
    wanted = {f"{task.group}-{n}": task for n in range(1, trials + 1) for task in tasks}
    for name in wanted.keys() & out.runs.keys():
        if out.runs[name].get("setup") != _setup(agent, wanted[name]):
            raise SlipfinderError(
                f"{out.path}: its run '{name}' had another task or command; name another --out"
            )
    return {name: task for name, task in wanted.items() if name not in out.runs}


def record_runs(
    agent: Agent, waiting: dict[str, Task], parallel: int, out: RecordingFile
) -> Iterator[Json]:
    """Write and give each run as it ends."""

    def run_one(name: str) -> Run:
        return agent.run(waiting[name].text, waiting[name].script)

    with ThreadPoolExecutor(parallel) as pool:
        try:
            running = {pool.submit(run_one, name): name for name in waiting}
            for ended in as_completed(running):
                name = running.pop(ended)
                if not (out.runs or agent.proxy.has_replied):
                    _refuse_an_empty_start(ended.result())
                about = {"id": name, "group": waiting[name].group}
                line = about | agent.line_for(ended.result())
                out.add(line | {"setup": _setup(agent, waiting[name])})
                yield line
        except BaseException:  # such as Ctrl-C, which only this thread gets
            agent.commands.stop()
            pool.shutdown(cancel_futures=True)
            raise


def _setup(agent: Agent, task: Task) -> str:
    commands = [command and command.words for command in agent.commands]
    return digest([commands, task.text, task.script and task.script.kept])[:16]


def _refuse_an_empty_start(run: Run) -> None:
    printed = f"It printed:\n{run.printed}" if run.printed else "It printed nothing."
    if outage := next(iter(run.session.outages.values()), None):
        raise SlipfinderError(f"no call of the first run got a reply: {outage}. {printed}")
    if run.session.refused:
        raise SlipfinderError(f"the provider refused the first run's requests. {printed}")
    raise SlipfinderError(
        "no call to a model arrived. The agent has to take its base URL from one of the variables "
        f"that were set: {', '.join(VARIABLES)}. {printed}"
    )
