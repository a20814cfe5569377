"""Telling a file's format, and reading its rows with errors that name the line."""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from ..modeling.records import InputError, NameNotFoundError
from .files import MAX_LINE, format_suffix, numbered_lines
from .formats import FewRelSentence, Row, bag_rows, fewrel_rows, lin_rows, opennre_rows
from .spans import SpanAudit

# NYT10 has a few rows whose text lacks a name. More than this share means that the file is not what it seems.
MAX_SKIPPED_SHARE = 0.02
_SPANS_CHECKED = 1000

_Record = tuple[str, Callable[[Any], Iterator[Row]], Any]  # where it is, its format's function, and the record


def parse_json(path: Path, number: int, text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {number + error.lineno - 1}: not valid JSON at column {error.colno} ({error.msg}): "
            "write one JSON object a line, with double quotes"
        ) from None


def parquet_records(path: Path) -> Iterator[dict[str, Any]]:
    try:
        for batch in pq.ParquetFile(path).iter_batches(1024):
            yield from batch.to_pylist()
    except pa.ArrowException as error:
        raise InputError(f"{path} is not a whole Parquet file ({error}): write or copy it again") from None


def _object_record(where: str, record: Any) -> _Record:
    keys = record if isinstance(record, dict) else ()
    return where, bag_rows if "sentences" in keys else opennre_rows if "h" in keys else _refuse, record


def _refuse(record: Any) -> Iterator[Row]:
    found = f"the keys {', '.join(record):.80}" if isinstance(record, dict) else f"{record!r:.60}"
    raise InputError(f'expected a bag ("head", "tail", "sentences") or an OpenNRE row ("text", "h", "t"), not {found}')


def _document_records(where: str, document: Any) -> Iterator[_Record]:
    if isinstance(document, list):
        for index, record in enumerate(document, 1):
            yield _object_record(f"{where}, item {index}", record)
    elif isinstance(document, dict) and _is_fewrel(document):
        for relation, records in document.items():
            for index, record in enumerate(records, 1):
                yield f"relation {relation}, sentence {index}", fewrel_rows, (relation, record)
    else:
        yield _object_record(where, document)


def _is_fewrel(document: dict[str, Any]) -> bool:
    return (
        "sentences" not in document
        and "h" not in document
        and bool(document)
        and all(type(value) is list for value in document.values())
    )


def _records(path: Path) -> Iterator[_Record]:
    if format_suffix(path) == ".parquet":
        for number, record in enumerate(parquet_records(path), 1):
            yield _object_record(f"row {number}", record)
        return
    lines = numbered_lines(path)
    if (first := next(lines, None)) is None:
        return
    opening = first[1].strip()
    if not opening.startswith(("{", "[")):
        for number, line in chain([first], lines):
            yield f"line {number}", lin_rows, line
    elif opening.endswith(("{", "[", ",")):  # one JSON value over many lines
        document = parse_json(path, first[0], _whole(path, chain([first], lines)))
        yield from _document_records(f"line {first[0]}", document)
    else:
        for number, line in chain([first], lines):
            yield from _document_records(f"line {number}", parse_json(path, number, line))


def _whole(path: Path, lines: Iterator[tuple[int, str]]) -> str:
    parts, size = [], 0
    for _, line in lines:
        parts.append(line := line.strip())
        if (size := size + len(line)) > MAX_LINE:
            raise InputError(f"{path} is one JSON value of over {MAX_LINE:,} characters: write a record a line")
    return "\n".join(parts)


def fewrel_sentences(path: Path) -> Iterator[FewRelSentence]:
    """A FewRel file with all its mentions, of which a row keeps the first."""
    for where, read, record in _records(path):
        try:
            if read is not fewrel_rows:
                raise InputError("expected FewRel's format, a JSON object from each relation to its sentences")
            sentence = FewRelSentence.parse(*record)
            sentence.row()
        except InputError as error:
            raise InputError(f"{path}, {where}: {error}") from None
        yield sentence


class RowReader:
    """The rows of a file in any supported format. `skipped` counts the records left out for a missing name."""

    def __init__(self, path: Path) -> None:
        self.path, self.skipped, self.first_skipped = path, 0, ""
        self.bag_records = 0

    def __iter__(self) -> Iterator[Row]:
        records = 0
        audit = SpanAudit()
        for records, (where, read, record) in enumerate(_records(self.path), 1):
            self.bag_records += read is bag_rows
            try:
                for row in read(record):
                    if records <= _SPANS_CHECKED:
                        audit.add(where, row)
                    yield row
            except InputError as error:
                # A row of a per-sentence file can go. A bag cannot: `predict` owes a row for each.
                if not isinstance(error, NameNotFoundError) or read is bag_rows:
                    raise InputError(f"{self.path}, {where}: {error}") from None
                self.skipped += 1
                self.first_skipped = self.first_skipped or f"{where}: {error}"
        if not records:
            raise InputError(f"{self.path} is empty: it holds no bag and no sentence")
        if self.skipped == records or self.skipped > max(MAX_SKIPPED_SHARE * records, 1):
            raise InputError(
                f"{self.path}: in {self.skipped:,} of {records:,} rows a name is not in the text. Are the fields in "
                f"the right order? The first is {self.first_skipped}"
            )
        if problem := audit.problem():
            raise InputError(f"{self.path}, {problem}")
