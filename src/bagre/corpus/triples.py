"""Extracted triples as rows, and the files that hold them."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from ..data_scripts.files import atomic_output, format_suffix, is_gzip
from ..data_scripts.rdf import as_iri
from ..data_scripts.tables import as_text, write_table
from ..data_scripts.writing import write_parquet
from ..modeling import InputError
from ..modeling.scoring import Scores

_OFFSETS = ("head_start", "head_end", "tail_start", "tail_end")
ROW = pa.schema(
    dict.fromkeys(("head", "relation", "tail"), pa.string())
    | {"score": pa.float64(), "sentence": pa.string(), "document": pa.string(), "sentence_start": pa.int64()}
    | dict.fromkeys((*_OFFSETS, "sentence_count"), pa.int64())
    | dict.fromkeys(("head_id", "tail_id", "head_type", "tail_type"), pa.string())
)
_ENDINGS = (".jsonl", ".csv", ".tsv", ".parquet", ".nt")
_REJECTED_KEPT = 20  # of each batch, to show when nothing is accepted


def candidate_rows(bags: pa.Table, output: Scores, id2label: dict[int, str], threshold: float) -> pa.Table:
    """A row for each score from `threshold` up and for the next few, with the sentence that weighs most."""
    scores = output.scores[:, 1:].astype(np.float64)
    count = min((scores >= threshold).sum() + _REJECTED_KEPT, scores.size)
    rows, labels = np.divmod(np.argpartition(-scores, count - 1, axis=None)[:count], scores.shape[1])
    ends = output.bag_sizes.cumsum()
    starts = ends - output.bag_sizes
    spans = zip(starts[rows].tolist(), ends[rows].tolist(), (labels + 1).tolist(), strict=True)
    best = [start + output.evidence[start:end, label].argmax() for start, end, label in spans]
    sentences = pc.list_flatten(bags["sentences"]).take(best)
    columns = {
        "relation": [id2label[label + 1] for label in labels.tolist()],
        "score": scores[rows, labels],
        "sentence": pc.struct_field(sentences, "text"),
        "document": pc.struct_field(sentences, "source"),
        "sentence_start": pc.list_flatten(bags["starts"]).take(best),
        "sentence_count": output.bag_sizes[rows],
    }
    for role in ("head", "tail"):
        entities, mentions = bags[role].take(rows), pc.struct_field(sentences, role)
        columns |= {f"{role}_{field}": pc.struct_field(entities, field) for field in ("id", "type")}
        columns |= {f"{role}_{edge}": pc.list_element(mentions, at) for at, edge in enumerate(("start", "end"))}
        columns[role] = pc.struct_field(entities, "name")
    return pa.table(columns).select(ROW.names).cast(ROW)


def check_triple_file_name(path: Path) -> None:
    if format_suffix(path) not in _ENDINGS or (format_suffix(path) == ".parquet" and is_gzip(path)):
        raise InputError(f"{path}: end the name in {', '.join(_ENDINGS)}, which chooses the format")


def _cells(row: dict[str, Any]) -> Iterable[Any]:
    """The offsets count the apostrophe that keeps a sentence from being a formula, so they still slice the cell."""
    shift = len(as_text(row["sentence"])) - len(row["sentence"])
    return (
        row | {name: row[name] + shift for name in _OFFSETS} | {"sentence_start": row["sentence_start"] - shift}
    ).values()


def _statement(row: dict[str, Any]) -> bytes:
    """One line of N-Triples. The format has no place for a score, so the whole row follows as a comment."""
    return (
        f"{' '.join(as_iri(row[name]) for name in ('head_id', 'relation', 'tail_id'))} . # {json.dumps(row)}\n".encode()
    )


def write_rows(batches: Iterator[pa.Table], path: Path) -> None:
    ending, rows = format_suffix(path), (row for batch in batches for row in batch.to_pylist())
    with atomic_output(path) as file:
        if ending == ".parquet":
            write_parquet(batches, ROW, file)
        elif ending in (".csv", ".tsv"):
            write_table(chain([ROW.names], map(_cells, rows)), file, "," if ending == ".csv" else "\t")
        else:
            for row in rows:
                file.write(_statement(row) if ending == ".nt" else orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
