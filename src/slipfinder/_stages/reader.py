"""Any record as a trace. A model is loaded only when a record has no confidences of its own."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slipfinder._errors import SlipfinderError, SlipfinderWarning, TooLongError
from slipfinder._trace import Trace, Written

if TYPE_CHECKING:
    from slipfinder._models.base import Model


def model_settings(name: str | None, url: str | None, **more: Any) -> Mapping[str, Any] | None:
    """A command's model options, as params.yaml would give them. NAME@REVISION pins a model."""
    if name is None:
        if url:
            raise SlipfinderError("--url needs --model, the name that the server knows it by")
        return None
    revision = None
    if "@" in name and not url and not Path(name).is_dir():
        name, _, revision = name.rpartition("@")
    given = {"name": name, "revision": revision, "url": url, **more}
    return {key: value for key, value in given.items() if value is not None}


class Reader:
    def __init__(self, model: str | Mapping[str, Any] | None, problem: str | None = None) -> None:
        self.settings, self.problem = model, problem

    @property
    def model(self) -> "Model":
        from slipfinder._models.cache import cached_model

        return cached_model(self.settings or "")

    def prepare(self, record: Trace | Written) -> None:
        """Fail now if the model cannot be had: that is no fault of this one record."""
        if isinstance(record, Written) and self.settings:
            _ = self.model

    def __call__(self, record: Trace | Written) -> Trace:
        if self.problem and not record.problem:
            record = replace(record, problem=self.problem)
        if isinstance(record, Trace):
            return record
        if self.settings is None:
            raise SlipfinderError(
                "it has text, but no 'confidences' and no logprobs (a table needs a 'confidence' "
                "column); name a local model to score the text, with --model"
            )
        from slipfinder._decoding.written import written_trace
        from slipfinder._models.local import LocalModel
        from slipfinder._models.scoring import score

        if not isinstance(model := self.model, LocalModel):
            raise SlipfinderError("scoring given text needs a local model, not a server")
        return written_trace(record, score(model, record), model.origin["model"])

    def all(self, records: Iterable[Trace | Written]) -> list[Trace]:
        """Every trace that fits the model's context. The others are named in a warning."""
        from tqdm import tqdm

        traces = []
        for record in tqdm(records, unit="trace", delay=2, mininterval=2):
            self.prepare(record)
            try:
                traces.append(self(record))
            except TooLongError as error:
                warnings.warn(f"{record.id} is left out: {error}", SlipfinderWarning, stacklevel=2)
            except SlipfinderError as error:
                raise SlipfinderError(f"{record.id}: {error}") from None
        if not traces:
            raise SlipfinderError("no trace is left")
        return traces
