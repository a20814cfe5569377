"""`load_bags`, and its cache."""

import hashlib
import logging
import os
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa
import xxhash
from datasets.table import InMemoryTable, MemoryMappedTable

from ..modeling import records
from .files import atomic_output, existing_file
from .grouping import SCHEMA, group_rows
from .reading import RowReader
from .schema import FEATURES

logger = logging.getLogger(__name__)


def content_digest(*paths: str | os.PathLike) -> str:
    digests = []
    for path in paths:
        with open(path, "rb") as file:
            digests.append(hashlib.file_digest(file, xxhash.xxh3_128).digest())
    return xxhash.xxh3_128_hexdigest(b"".join(digests))


@cache
def _reader_digest() -> str:
    return content_digest(records.__file__, *sorted(Path(__file__).parent.glob("*.py")))


def _write_stream(path: Path, sink: Any) -> None:
    reader = RowReader(path)
    batches = group_rows(reader)
    first = next(batches)  # every row has been read by now
    note = f"left out {reader.skipped:,} of its rows, whose text lacks a name. The first is {reader.first_skipped}"
    with pa.ipc.new_stream(sink, SCHEMA.with_metadata({"note": note if reader.skipped else ""})) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch)


def load_bags(path: str | os.PathLike) -> datasets.Dataset:
    """The bags of a file in any supported format, one per ordered pair, in order of first appearance.

    The result is memory-mapped from the `datasets` cache, under a digest of the file's bytes and the readers' code.
    With `datasets.disable_caching()`, nothing is written.
    """
    path = existing_file(path)
    fingerprint = xxhash.xxh3_128_hexdigest(f"{content_digest(path)} {_reader_digest()}".encode())
    if datasets.is_caching_enabled():
        cached = Path(datasets.config.HF_DATASETS_CACHE, "bagre", fingerprint, "bags.arrow")
        if not cached.exists():
            with atomic_output(cached) as file:
                _write_stream(path, file)
        table = MemoryMappedTable.from_file(str(cached))
    else:
        _write_stream(path, buffer := pa.BufferOutputStream())
        table = InMemoryTable.from_buffer(buffer.getvalue())
    if note := table.schema.metadata[b"note"].decode():
        logger.warning("%s: %s", path, note)
    return datasets.Dataset(table, datasets.DatasetInfo(features=FEATURES), fingerprint=fingerprint)
