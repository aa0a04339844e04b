"""Decode one shard, and store its logits."""

from slipfinder._decoding.decoder import Decoder
from slipfinder._decoding.storage import read_problems, write_logits
from slipfinder._files import Json
from slipfinder._lineage.job import Job
from slipfinder._models.load import load_model
from slipfinder._stages.stages import Decode


def run(job: Job[Decode]) -> Json:
    scaffold, problems = read_problems(job.input("chains"))
    stored = job.params.model_dump(include={"top_k", "all_logits"})
    model = load_model(job.params.model, job.compute, **stored)
    decoder = Decoder(model, scaffold)
    write_logits(job.outputs[0], decoder.decode([*problems.values()], job.label))
    return model.describe() | {"prompt_sha256": decoder.prompt_hash()}
