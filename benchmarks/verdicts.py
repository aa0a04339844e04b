"""How often each verdict is right, and how many traces get it, in finished studies.

    python benchmarks/verdicts.py STUDY...

Calibrated verdicts are cross-validated by problem.
"""

import json
import sys
from pathlib import Path

NAMES = {
    "first-slip": "Confidence",
    "unfitted": "With checks",
    "calibrated": "Calibrated",
    "checked": "Calibrated, with checks",
}


def cell(found, traces, called, right):
    share = found[called]["value"]
    if not share:
        return "0 | "
    count = round(share * traces)
    return f"{share:.2f} | {round(found[right]['value'] * count)} of {count}"


print("| Set | Evidence | Called `clean` | Right | Called `slip` | With an error |")
print("|---|---|---|---|---|---|")
for study in sys.argv[1:]:
    for run, metrics in json.loads(Path(study, "reports/metrics.json").read_text()).items():
        traces = metrics["chains"] - metrics["unlabelled"]
        for method in filter(metrics["verdicts"].get, NAMES):
            found = metrics["verdicts"][method]
            clean = cell(found, traces, "called_clean", "clean_is_right")
            slip = cell(found, traces, "called_slip", "slip_has_an_error")
            print(f"| {run} | {NAMES[method]} | {clean} | {slip} |")
