"""Have the model read one shard of a file's solutions, and store what it thought of each token."""

from tqdm import tqdm

from slipfinder._errors import TooLongError
from slipfinder._files import Json
from slipfinder._lineage.job import Job
from slipfinder._models.local import load_local
from slipfinder._models.scoring import Scored, score
from slipfinder._readers.written import read_written
from slipfinder._stages.sources import source_of
from slipfinder._tables import write_table


def run(job: Job) -> Json:
    model, rows, left_out = load_local(**job.model()), [], []
    share = list(enumerate(read_written(*source_of(job))))[
        job.params["shard"] :: job.params["shards"]
    ]
    for index, record in tqdm(share, desc=job.label, unit="trace", mininterval=2):
        try:
            rows += [(index, *token) for token in score(model, record)]
        except TooLongError as error:
            tqdm.write(f"warning: {record.id} is left out: {error}")
            left_out.append(record.id)
    names = ("record", *Scored._fields)
    write_table(job.outputs[0], {name: [row[i] for row in rows] for i, name in enumerate(names)})
    return model.describe() | {"left_out": left_out}
