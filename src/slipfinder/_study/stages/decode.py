"""Have the model solve one shard's problems, and store what it weighed."""

import hashlib

from slipfinder._files import Json
from slipfinder._models.models import Models
from slipfinder._study.declared import Decode
from slipfinder._study.job import Job


def run(job: Job[Decode], models: Models) -> Json:
    model = models.get(job.params.model)
    around, facts = job.params.decode(job, model)
    checksum = hashlib.sha256(model.render(around).encode()).hexdigest()  # a run's shards share it
    return model.describe() | facts | {"prompt_sha256": checksum}
