"""Extracted triples as rows."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..corpus.store.pooling import group_edges

OFFSETS = ("head_start", "head_end", "tail_start", "tail_end")
# A stretch of a document that supports a triple. The row repeats the fields of its best one.
PASSAGE = pa.struct(
    {
        "sentence": pa.string(),
        "document": pa.string(),
        "page": pa.int64(),
        "sentence_start": pa.int64(),
        **dict.fromkeys(OFFSETS, pa.int64()),
        "score": pa.float64(),
    }
)
ROW = pa.schema(
    {
        "head": pa.string(),
        "relation": pa.string(),
        "tail": pa.string(),
        "score": pa.float64(),
        "sentence": pa.string(),
        "document": pa.string(),
        "sentence_start": pa.int64(),
        **dict.fromkeys(OFFSETS, pa.int64()),
        "sentence_count": pa.int64(),
        "head_id": pa.string(),
        "tail_id": pa.string(),
        "head_type": pa.string(),
        "tail_type": pa.string(),
        "page": pa.int64(),
        "document_count": pa.int64(),
        "evidence": pa.list_(PASSAGE),
    }
)


def nest_passages(passages: pa.Table) -> pa.Table:
    """Turn the store's rows, one for each passage, into a `ROW` for each triple."""
    edges = group_edges(passages, ["place"])
    fields = passages.drop_columns("score").rename_columns({"passage_score": "score"}).select(PASSAGE.names)
    evidence = pa.ListArray.from_arrays(edges, fields.to_struct_array().combine_chunks())
    return passages.take(edges[:-1]).append_column("evidence", evidence).select(ROW.names).cast(ROW)


def as_dicts(rows: pa.Table) -> list[dict[str, Any]]:
    """What `rows.to_pylist()` gives, several times faster."""
    columns = [_as_values(column.combine_chunks()) for column in rows.columns]
    names = rows.column_names
    return [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]


def _as_values(column: pa.Array) -> list[Any]:
    if pa.types.is_list(column.type):
        items = as_dicts(pa.Table.from_struct_array(column.flatten()))
        edges = np.asarray(column.offsets) - column.offsets[0].as_py()
        return [items[start:end] for start, end in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True)]
    if column.null_count == len(column):
        return [None] * len(column)
    if column.null_count:
        return column.to_pylist()
    return column.to_numpy(zero_copy_only=False).tolist()
