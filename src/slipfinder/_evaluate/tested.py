"""What a fix costs when the known answer is the test. These policies are compared only together."""

from collections.abc import Mapping, Sequence

import numpy as np

from slipfinder._evaluate.bootstrap import Bootstrap, number
from slipfinder._files import Json

_RESTART, _POINTS = "tested-restart", 20


def tested_metrics(results: Mapping[str, Sequence[Json]], boot: Bootstrap) -> Json:
    """Each policy has a result for every trace, which is empty if it was right at first."""

    def column(policy: str, key: str) -> np.ndarray:
        return np.array([result.get(key) or 0 for result in results[policy]], float)

    wrong = np.array([bool(result) for result in next(iter(results.values()))])
    if not wrong.any():
        return {}
    fixed = {name: column(name, "fixed") > 0 for name in results}
    with np.errstate(divide="ignore", invalid="ignore"):
        per_fix = {
            (name, key): boot.totals(column(name, key)) / boot.totals(fixed[name])
            for name in results
            for key in ("written", "read", "checks")
        }
        cheaper = {
            name: per_fix[_RESTART, "written"] / per_fix[name, "written"]
            for name in results
            if _RESTART in results and name != _RESTART
        }
    most = max(column(name, "written").max() for name in results)
    policies: Json = {}
    for name in results:
        written = column(name, "written")
        policies[name] = {
            "fixed": int(fixed[name].sum()),
            "share_fixed": boot.mean(fixed[name], wrong),
            **{
                f"{key}_per_fix": boot.estimate(per_fix[name, key], wrong)
                for key in ("written", "read", "checks")
            },
            # Had each solution's budget been smaller: the mean tokens spent, and the share fixed.
            "curve": [
                [
                    number(np.minimum(written, budget)[wrong].mean()),
                    number((fixed[name] & (written <= budget))[wrong].mean()),
                ]
                for budget in np.linspace(0, most, _POINTS + 1)
            ],
        }
        if name in cheaper:
            policies[name]["times_cheaper"] = boot.estimate(cheaper[name], wrong)
            policies[name]["more_fixed"] = boot.mean(1.0 * fixed[name] - fixed[_RESTART], wrong)
    return {"wrong": int(wrong.sum()), "saw_answer": True, "policies": policies}
