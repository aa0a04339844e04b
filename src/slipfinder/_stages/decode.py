"""Decode one shard, and store its logits."""

from slipfinder._decoding.decoder import Decoder
from slipfinder._decoding.storage import read_problems, write_logits
from slipfinder._files import Json
from slipfinder._lineage.job import Job
from slipfinder._models.load import load_model


def run(job: Job) -> Json:
    scaffold, problems = read_problems(job.input("chains"))
    stored = {key: job.params[key] for key in ("top_k", "all_logits")}
    model = load_model(**job.model(), **stored)
    decoder = Decoder(model, scaffold)
    write_logits(job.outputs[0], decoder.decode([*problems.values()], job.label))
    return model.describe() | {"prompt_sha256": decoder.prompt_hash()}
