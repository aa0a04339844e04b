"""The records in a binary file: the rows of Parquet, or the samples of an Inspect archive."""

import io
import re
import sys
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from slipfinder._errors import SlipfinderError
from slipfinder._formats.files.documents import Document, read_documents
from slipfinder._formats.files.lines import MOST_CHARACTERS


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


# A sample as a folder, whose files are no records.
_IN_CHUNKS = re.compile(r"samples/.*_epoch_\d+/")


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".eval"


def read_archive(path: Path, name: str) -> Iterator[Document]:
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            # A sample that was written again stands under the same name, and the last counts.
            members = {each.filename: each for each in archive.infolist()}
            for file, member in members.items():
                if member.file_size > MOST_CHARACTERS:
                    raise SlipfinderError(f"{name}: {file} is past the limit of 128 MB")
                if _IN_CHUNKS.match(file):
                    if file.endswith("/sample.json"):
                        cause = "a sample in chunks is not read; give the log as JSON"
                        yield Document(f"{name}/{file}", SlipfinderError(cause))
                elif file.startswith("samples/") and file.endswith(".json"):
                    lines = io.TextIOWrapper(archive.open(member), "utf-8", "replace")
                    yield from read_documents(f"{name}/{file}", enumerate(lines, 1))
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, ZstdError) as error:
        raise SlipfinderError(f"{name}: cannot read it as an Inspect log: {error}") from None
