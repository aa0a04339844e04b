"""Draw a run's figures, and write the data behind DVC's plots."""

import pandas as pd

from slipfinder._evaluate.metrics import Metrics
from slipfinder._files import atomic, read_json, write_text
from slipfinder._report.figures import draw_all
from slipfinder._study.declared import Figures
from slipfinder._study.job import AnyJob, Job


def read_metrics(located: AnyJob, repair: AnyJob, left_out: int = 0) -> Metrics:
    stored = read_json(located.outputs[0]) | read_json(repair.outputs[0])["metrics"]
    stored.pop("calibrations")
    metrics: Metrics = stored | {"left_out": left_out}
    return metrics


def run(job: Job[Figures]) -> None:
    metrics = read_metrics(job.upstream("localize")[0], job.upstream("repair")[0])
    images = draw_all(metrics)
    plots = {
        "trend": (["step", "mean"], metrics["position_mean"]),
        "localization": (["method", "found"], metrics["localization"]["all"]["first"]),
        "dip": (["offset", "residual"], metrics["offset_residual"]),
    }
    for path in job.outputs:
        if path.suffix == ".csv":
            header, points = plots[path.parent.name]
            table = pd.DataFrame(points.items(), columns=header).dropna()
            write_text(path, table.to_csv(index=False))
        else:
            with atomic(path) as scratch:
                scratch.write_bytes(images[path.name])
