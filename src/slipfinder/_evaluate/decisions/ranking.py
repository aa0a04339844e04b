"""Rank causes by the failures that they may explain."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import compress

import numpy as np

from slipfinder._evaluate.bootstrap import Estimate, clustered_share, number
from slipfinder._evaluate.decisions.naming import OTHER, Cause
from slipfinder._files import Json
from slipfinder._formats.verdicts import Verdict
from slipfinder._localize.rows import Flags

_EXAMPLES = 3
SAW_OUTCOME = (
    "The checks knew that some of these runs had failed, by --failed or a known answer. So the "
    "contrast between failed and passed runs is partly of their own making. Locate again with "
    "--field passed=PATH alone."
)


def ranked(
    verdicts: Sequence[Verdict], names: Sequence[str | None], causes: Sequence[Cause]
) -> Json:
    """What `slipfinder causes --json` prints. `names` has each verdict's cause."""
    tasks = np.unique([found.task for found in verdicts], return_inverse=True)[1]
    failed, passed = (
        np.array([found.passed is way for found in verdicts]) for way in (False, True)
    )
    members, described = defaultdict(list), {cause.name: cause for cause in causes}
    for row, name in enumerate(names):
        if name is not None:
            members[name].append(row)

    def entry(name: str, rows: list[int]) -> Json:
        def share(among: Flags) -> Estimate:
            totals = np.bincount(tasks, among).astype(float)
            return clustered_share(
                np.bincount(tasks[rows], among[rows], len(totals)).astype(float), totals
            )

        own = sorted((verdicts[row] for row in rows), key=lambda found: found.passed is not False)
        in_failed, in_passed = share(failed), share(passed)
        excess = (in_failed["value"] or 0) - (in_passed["value"] or 0)
        fixes = Counter(found.fix for found in own if found.fix).most_common(1)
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
        "runs": len(verdicts),
        "tasks": int(tasks.max()) + 1,
        "failed": int(failed.sum()),
        "passed": int(passed.sum()),
        "unexplained": sum(name is None for name in compress(names, failed)),
        "causes": entries,
        "notes": [SAW_OUTCOME]
        if passed.any() and any(each.saw_answer for each in verdicts)
        else [],
    }


def _of_other_tasks(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """The first few, each from another task as far as there are any."""
    firsts: dict[str, Verdict] = {}
    for found in verdicts:
        firsts.setdefault(found.task, found)
    chosen = [*firsts.values()][:_EXAMPLES]
    return [*chosen, *(each for each in verdicts[: 2 * _EXAMPLES] if each not in chosen)][
        :_EXAMPLES
    ]


def _example(found: Verdict) -> Json:
    about = {
        "id": found.id,
        "step": found.suspect,
        "source": found.source and found.source._asdict(),
    }
    return about | {"passed": found.passed, "reason": found.reason, "text": found.text}
