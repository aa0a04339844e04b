"""The stages after decode, in one process, for `slipfinder evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from slipfinder._evaluate.analyse import analyse
from slipfinder._evaluate.metrics import RepairMetrics
from slipfinder._evaluate.policies import RECORDED, oracle_repair
from slipfinder._evaluate.settings import Analysis
from slipfinder._files import atomic
from slipfinder._localize.calibration import Calibration
from slipfinder._localize.evidence import Evidence
from slipfinder._localize.formulas import own_residuals
from slipfinder._localize.truth import Truth
from slipfinder._report.explorer import chain_view, sample
from slipfinder._report.method_table import write_methods
from slipfinder._report.origin import Origin, code_table, copying
from slipfinder._report.pages import RunResult, write_report
from slipfinder._report.tables import Table
from slipfinder._trace.trace import Trace


def evaluate(
    traces: Sequence[Trace],
    signal: str = "confidence",
    left_out: int = 0,
    unlabelled: int = 0,
    saved: Calibration | None = None,
) -> RunResult:
    """The two counts are of the log's traces that are not among these."""
    residual = own_residuals(Evidence.of(traces, signal))
    analysis = analyse(traces, residual, Analysis(signal=signal), saved)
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


def save(
    folder: Path, name: str, result: RunResult, source: list[str], command: str, files: list[str]
) -> Path:
    """Write the report of one file, whose name and checksum are `source`.

    `command` makes it again, in a folder with the `files`.
    """
    from slipfinder._report.figures import draw_all

    for file, image in draw_all(result.metrics).items():
        with atomic(folder / "figures" / name / file) as scratch:
            scratch.write_bytes(image)
    manifest = Table("Artifact manifest", ["File", "SHA-256"], [source])
    commands = [*copying(files), command]
    write_methods(folder, {name: result.metrics})
    write_report(folder, {name: result}, Origin([code_table(), manifest], commands))
    return folder / "report.html"
