"""A Parquet file's rows, as the records that JSON Lines would hold."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from slipfinder._errors import SlipfinderError
from slipfinder._readers.documents import Document


def is_parquet(path: Path) -> bool:
    try:
        if not path.is_file():  # a pipe can be read only once
            return False
        with path.open("rb") as file:
            return file.read(4) == b"PAR1"
    except OSError:
        return False


def read_parquet(path: Path, name: str) -> Iterator[Document]:
    import pyarrow as pa  # slow to import
    import pyarrow.parquet as pq

    try:
        batches = pq.ParquetFile(path).iter_batches(batch_size=256)
        rows = chain.from_iterable(batch.to_pylist(maps_as_pydicts="lossy") for batch in batches)
        yield from (Document(f"{name}, row {number}", row) for number, row in enumerate(rows, 1))
    except (pa.ArrowException, OSError) as error:
        raise SlipfinderError(f"{name}: not valid Parquet: {error}") from None
