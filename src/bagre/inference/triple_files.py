"""The files that hold extracted triples. Each format reads back as a KB."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa

from ..data_scripts import rdf
from ..data_scripts.delimited import write_table
from ..data_scripts.files import atomic_output, format_suffix, is_gzip
from ..data_scripts.formulas import formula_starts, has_formula_start, without_formula_starts
from ..data_scripts.workbooks import MAX_CELL, write_workbook
from ..data_scripts.writing import write_parquet
from ..modeling import InputError
from .triples import ROW, as_dicts

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_BINARY_ENDINGS = (".xlsx", ".parquet")
_ENDINGS = (".jsonl", *_SEPARATORS, *_BINARY_ENDINGS, *rdf.FORMATS)
_ROWS_HELD = 200  # as Python objects; more would keep the garbage collector busy
_SYMBOL_AFTER_NO_WORD = re.compile(r"(?<!\w)[^\w\s]")
# What a workbook would escape with six characters more, and JSON does not.
_LONGER_IN_A_WORKBOOK = re.compile("[\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def check_triple_file_name(path: Path, iri_prefix: str | None = None) -> None:
    """Refuse a name whose ending is no format of triples, or a prefix that makes no IRIs."""
    ending = format_suffix(path)
    if ending not in _ENDINGS or (ending in _BINARY_ENDINGS and is_gzip(path)):
        raise InputError(f"{path}: end the name in {', '.join(_ENDINGS)}, which chooses the format")
    if iri_prefix is None:
        return
    if ending not in rdf.FORMATS:
        raise InputError(f"{path}: --iri_prefix is for RDF, so end the name in {' or '.join(rdf.FORMATS)}")
    rdf.check_iri_prefix(iri_prefix)


def _with_offsets_in_cell(row: dict[str, Any]) -> dict[str, Any]:
    """Keep the offsets true both in the sentence's cell and in the document.

    An apostrophe before the mentions moves both alike. One between them would not, so none may be needed there.
    """
    if not has_formula_start(row["sentence"]):
        return row
    first = min(row["head_start"], row["tail_start"])
    sentence = without_formula_starts(row["sentence"], first, max(row["head_end"], row["tail_end"]) - 1)
    shift = bisect_right(formula_starts(sentence), first)
    moved = {field: row[field] + shift for field in ("head_start", "head_end", "tail_start", "tail_end")}
    for role in ("head", "tail"):
        mention = slice(row[f"{role}_start"], row[f"{role}_end"])
        if row[role] == row["sentence"][mention]:  # a name that was the mention's text still is
            moved[role] = sentence[mention]
    return row | moved | {"sentence": sentence, "sentence_start": row["sentence_start"] - shift}


def _with_evidence_in_cell(row: dict[str, Any]) -> dict[str, Any]:
    """The evidence as JSON, with as many of its best passages as a spreadsheet's cell holds."""
    passages = []
    room = MAX_CELL - len("[]")
    for passage in row["evidence"]:
        text = _as_inert_json(passage)
        room -= len(text.encode("utf-16-le")) // 2 + len(",")  # Excel counts an emoji twice
        if room < 0:
            break
        passages.append(text)
    return row | {"evidence": f"[{','.join(passages)}]"}


def _as_inert_json(passage: dict[str, Any]) -> str:
    """JSON that a spreadsheet takes as it is. Unlike an apostrophe, JSON's own escapes leave the offsets true."""

    def escape(match: re.Match[str]) -> str:
        return f"\\u{ord(match[0]):04x}"

    def escape_sign(match: re.Match[str]) -> str:
        return escape(match) if has_formula_start(match[0]) else match[0]

    text = _LONGER_IN_A_WORKBOOK.sub(escape, orjson.dumps(passage).decode())
    return _SYMBOL_AFTER_NO_WORD.sub(escape_sign, text) if has_formula_start(text) else text


def write_rows(batches: Iterator[pa.Table], path: Path, iri_prefix: str | None = None) -> None:
    """Write the triples' rows in the format that the ending of `path` names.

    Args:
        batches: Tables with the columns of `ROW`.
        path: The file.
        iri_prefix: In RDF, what an id or a relation that is not an IRI is written after.
    """
    check_triple_file_name(path, iri_prefix)
    ending = format_suffix(path)
    parts = (batch[start : start + _ROWS_HELD] for batch in batches for start in range(0, len(batch), _ROWS_HELD))
    rows = chain.from_iterable(map(as_dicts, parts))
    with atomic_output(path) as file:
        if ending == ".parquet":
            write_parquet(batches, ROW, file)
        elif ending == ".xlsx":
            cells = (_with_evidence_in_cell(row).values() for row in rows)
            write_workbook(chain([ROW.names], cells), file, "triples")
        elif ending in _SEPARATORS:
            cells = (_with_offsets_in_cell(_with_evidence_in_cell(row)).values() for row in rows)
            write_table(chain([ROW.names], cells), file, _SEPARATORS[ending])
        elif ending in rdf.FORMATS:
            rdf.write_rdf(rows, file, rdf.FORMATS[ending], iri_prefix)
        else:
            for row in rows:
                file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
