"""Draw a run's figures, and write the data behind DVC's plots."""

from slipfinder._files import atomic, read_json, write_text
from slipfinder._lineage.job import Job
from slipfinder._report.figures import draw_all


def run(job: Job) -> None:
    metrics = read_json(job.input("localize")) | read_json(job.input("repair"))["metrics"]
    images = draw_all(metrics)
    plots = {
        "trend": ("step,confidence", metrics["position_mean"]),
        "localization": ("method,found", metrics["localization"]["all"]["first"]),
        "dip": ("offset,residual", metrics["offset_residual"]),
    }
    for path in job.outputs:
        if path.suffix == ".csv":
            header, points = plots[path.parent.name]
            rows = [f"{x},{y}" for x, y in points.items() if y is not None]
            write_text(path, "\n".join([header, *rows]) + "\n")
        else:
            with atomic(path) as scratch:
                scratch.write_bytes(images[path.name])
