"""Draw a run's figures, and write the data behind DVC's plots."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from slipfinder._evaluate.metrics import Metrics
from slipfinder._files import read_json, write_text
from slipfinder._report.figures import figures_in, write_figures
from slipfinder._study.declared import Figures
from slipfinder._study.job import RECORD_SUFFIX, AnyJob, Job


def read_metrics(located: AnyJob, repair: AnyJob, left_out: int = 0) -> Metrics:
    stored = read_json(located.outputs[0]) | read_json(repair.outputs[0])["metrics"]
    stored.pop("calibrations")
    metrics: Metrics = stored | {"left_out": left_out}
    return metrics


def run(job: Job[Figures]) -> None:
    metrics = read_metrics(job.upstream("localize")[0], job.upstream("repair")[0])
    folder, *tables = job.outputs
    write_figures(folder, metrics)
    plots = {
        "trend": (["step", "mean"], metrics["position_mean"]),
        "localization": (["method", "found"], metrics["localization"]["all"]["first"]),
        "dip": (["offset", "residual"], metrics["offset_residual"]),
    }
    for path in tables:
        header, points = plots[path.parent.name]
        write_text(path, pd.DataFrame(points.items(), columns=header).dropna().to_csv(index=False))


def remove_other_figures(runs: set[str]) -> None:
    """Remove what was drawn for runs that the study no longer has, or DVC would still plot it."""
    for record in Path("results", Figures.layout.folder).glob(f"*{RECORD_SUFFIX}"):
        if (name := record.name.removesuffix(RECORD_SUFFIX)) not in runs:
            folder, *files = Figures.layout.files(name)
            for path in (*figures_in(folder), folder / ".snakemake_timestamp", *files):
                path.unlink(missing_ok=True)
            with suppress(OSError):  # it may hold a file of the user's
                folder.rmdir()
