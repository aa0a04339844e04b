"""A study's analysis in one process, for the traces of a file."""

from collections.abc import Sequence
from typing import Any

from slipfinder._evaluate.analyse import analyse
from slipfinder._evaluate.metrics import RepairMetrics
from slipfinder._evaluate.policies import RECORDED, oracle_repair
from slipfinder._evaluate.settings import Analysis
from slipfinder._localize.calibration import Calibration
from slipfinder._localize.evidence import Evidence
from slipfinder._localize.formulas import Trend
from slipfinder._localize.truth import Truth
from slipfinder._report.explorer import chain_view, sample
from slipfinder._report.pages import RunResult
from slipfinder._trace.trace import Trace


def evaluate_traces(
    traces: Sequence[Trace],
    signal: str = "confidence",
    left_out: int = 0,
    unlabelled: int = 0,
    saved: Calibration | None = None,
) -> RunResult:
    """The two counts are of the log's traces that are not among these."""
    analysis = analyse(
        traces, Trend.of(Evidence.of(traces, signal)), Analysis(signal=signal), saved
    )
    analysis.metrics["unlabelled"] += unlabelled
    oracle = oracle_repair(analysis.picks, Truth.of(traces))
    repair = RepairMetrics(oracle_repair=oracle, repair={}, repair_skipped=RECORDED)
    method = analysis.metrics["label_free"]
    suspects, verdicts = analysis.picks[method].tolist(), analysis.verdicts[method]
    rows, alone = sample(len(traces), 1), analysis.picks["first-slip"].tolist()
    chains = [
        chain_view(traces[i], signal, suspects[i], verdicts[i]) | {"by_confidence": alone[i]}
        for i in rows
    ]
    metrics: Any = {**analysis.metrics, **repair, "left_out": left_out}
    return RunResult(metrics, chains)
