"""What `record` runs: the lines of a file of tasks, or the slips that `bisect` proved."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from slipfinder._errors import SlipfinderError
from slipfinder._formats.files.documents import guarded, is_content
from slipfinder._formats.files.lines import name_of, read_lines
from slipfinder._formats.library.recording import is_recording, tape_of
from slipfinder._formats.parts import parsed
from slipfinder._replay.agent.session import Script


class Task(NamedTuple):
    group: str
    text: str  # for the command's stdin
    script: Script | None = None


def tasks_in(path: Path) -> list[Task]:
    tasks = []
    for number, (place, line) in enumerate(_task_lines(path), 1):
        task = parsed(line)
        own = {key.lower(): task[key] for key in task} if isinstance(task, dict) else {}
        name = own["id"] if own.get("id") is not None else number
        tasks.append((place, Task(str(name), f"{line}\n")))
    return _distinct(tasks, f"{name_of(path)}: it holds no task")


def _task_lines(path: Path) -> list[tuple[str, str]]:
    """Plain text is taken as it is. JSON may be one array, and may have comment lines."""
    lines = list(_lines(path))
    content = [(place, line) for place, line in lines if is_content(line)]
    if not (content and content[0][1].lstrip().startswith(("{", "["))):
        return lines
    whole = parsed("\n".join(line for _, line in content))
    if isinstance(whole, list):
        texts = (json.dumps(each, ensure_ascii=False) for each in whole)
        return [(f"{name_of(path)}[{number}]", text) for number, text in enumerate(texts, 1)]
    for place, line in content:
        if line.lstrip().startswith("{") and parsed(line) is line:
            raise SlipfinderError(f"{place}: not valid JSON; give each task one line")
    return content


def slips_in(path: Path, has_test: bool) -> list[Task]:
    found = [(place, guarded(place, _slip, parsed(line), has_test)) for place, line in _lines(path)]
    for _, task in found:
        if isinstance(task, SlipfinderError):
            raise task
    tasks = ((place, task) for place, task in found if isinstance(task, Task))
    return _distinct(tasks, f"{name_of(path)}: none of its runs has a proved slip")


def _slip(line: Any, has_test: bool) -> Task | None:
    if not (isinstance(line, dict) and is_recording(recorded := line.get("recorded") or {})):
        raise SlipfinderError("it is not what 'bisect --json' printed for a recording")
    if line["verdict"] != "slip":
        return None
    if recorded["has_test"] and not has_test:
        raise SlipfinderError("it was recorded with --test; give that again")
    kept = line["steps"][line["suspect"] - 1]["source"]["messages"][0]
    return Task(
        str(line["id"]), recorded["stdin"], Script(tape_of(recorded), recorded["folder"], kept)
    )


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            yield f"{name_of(path)}:{number}", line.rstrip("\r\n")


def _distinct(tasks: Iterable[tuple[str, Task]], if_none: str) -> list[Task]:
    by_group: dict[str, Task] = {}
    for place, task in tasks:
        if by_group.setdefault(task.group, task) is not task:
            raise SlipfinderError(f"{place}: the id {json.dumps(task.group)} was used before")
    if not by_group:
        raise SlipfinderError(if_none)
    return list(by_group.values())
