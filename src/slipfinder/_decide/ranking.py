"""Rank causes by the failures that they may explain."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import compress

import numpy as np

from slipfinder._decide.naming import OTHER, Cause, Naming
from slipfinder._decide.runs import Run
from slipfinder._evaluate.bootstrap import Estimate, clustered_share, number
from slipfinder._files import Json
from slipfinder._localize.rows import Flags

_EXAMPLES = 3
SAW_OUTCOME = (
    "The checks knew that some of these runs had failed, by --failed or a known answer. So the "
    "contrast between failed and passed runs is partly of their own making. Locate again with "
    "--field passed=PATH alone."
)


def rank_causes(runs: Sequence[Run], naming: Naming) -> Json:
    """What `slipfinder causes --json` prints."""
    names = naming.names
    tasks = np.unique([run.task for run in runs], return_inverse=True)[1]
    failed = np.array([run.passed is False for run in runs])
    passed = np.array([run.passed is True for run in runs])
    members, described = defaultdict(list), {cause.name: cause for cause in naming.causes}
    for row, name in enumerate(names):
        if name is not None:
            members[name].append(row)

    def entry(name: str, rows: list[int]) -> Json:
        def share(among: Flags) -> Estimate:
            totals = np.bincount(tasks, among).astype(float)
            return clustered_share(
                np.bincount(tasks[rows], among[rows], len(totals)).astype(float), totals
            )

        own = sorted((runs[row] for row in rows), key=lambda run: run.passed is not False)
        in_failed, in_passed = share(failed), share(passed)
        excess = (in_failed["value"] or 0) - (in_passed["value"] or 0)
        fixes = Counter(run.found.fix for run in own if run.found and run.found.fix).most_common(1)
        cause = described.get(name, Cause(name=name[:200]))
        return {
            "name": name,
            "description": cause.description,
            "runs": len(rows),
            "share": share(np.ones_like(failed)),
            "failed": in_failed,
            "passed": in_passed,
            "explains": number(max(excess, 0) * failed.sum()) if failed.any() else None,
            "fix": cause.fix or (fixes[0][0] if fixes and name != OTHER else ""),
            "examples": list(map(_example, _of_other_tasks(own))),
        }

    entries = [entry(*each) for each in members.items()]
    entries.sort(
        key=lambda at: (at["name"] == OTHER, -(at["explains"] or 0), -at["runs"], at["name"])
    )
    return {
        "version": 1,
        "runs": len(runs),
        "tasks": int(tasks.max()) + 1,
        "failed": int(failed.sum()),
        "passed": int(passed.sum()),
        "unexplained": sum(name is None for name in compress(names, failed)),
        "causes": entries,
        "notes": [SAW_OUTCOME]
        if passed.any() and any(run.found and run.found.saw_answer for run in runs)
        else [],
    }


def _of_other_tasks(runs: Sequence[Run]) -> list[Run]:
    """The first few, each from another task as far as there are any."""
    firsts: dict[str, Run] = {}
    for run in runs:
        firsts.setdefault(run.task, run)
    chosen = [*firsts.values()][:_EXAMPLES]
    others = [run for run in runs[: 2 * _EXAMPLES] if run not in chosen]
    return [*chosen, *others][:_EXAMPLES]


def _example(run: Run) -> Json:
    found = run.found
    assert found
    return {
        "id": run.id,
        "step": found.suspect,
        "source": found.source and found.source._asdict(),
        "passed": run.passed,
        "reason": found.reason,
        "text": found.text,
    }
