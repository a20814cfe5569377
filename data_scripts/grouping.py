"""From rows of one sentence each to one bag per ordered pair, in Arrow's columns rather than Python's objects."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .formats import Row
from .schema import FEATURES
from .tables import usual_spellings

SCHEMA = FEATURES.arrow_schema
_ROWS_PER_BATCH = 20_000
_ROWS_HELD = 500  # as Python objects; more would keep the garbage collector busy
_TYPES = {"relations": pa.list_(pa.string()), "valid": pa.bool_(), "key": pa.int64()}


def _column(name: str, values: tuple) -> pa.Array:
    if name in ("head", "tail"):
        return pa.FixedSizeListArray.from_arrays(np.fromiter(chain.from_iterable(values), np.int32), 2)
    return pa.array(values, _TYPES.get(name, pa.large_string()))


def _columns(rows: Iterator[Row]) -> dict[str, pa.Array]:
    chunks: dict[str, list[pa.Array]] = {name: [] for name in Row._fields}
    while batch := list(islice(rows, _ROWS_HELD)):
        for name, values in zip(Row._fields, zip(*batch, strict=True), strict=True):
            chunks[name].append(_column(name, values))
    return {name: pa.concat_arrays(chunks.pop(name)) for name in Row._fields}


def _codes(values: pa.Array | np.ndarray) -> np.ndarray:
    """Numbers for the distinct values, in order of first appearance."""
    return pc.dictionary_encode(values).indices.to_numpy().astype(np.int64)


def _in_usual_spelling(names: pa.Array) -> pa.Array:
    encoded = pc.dictionary_encode(names)
    counts = dict(zip(encoded.dictionary.to_pylist(), np.bincount(encoded.indices).tolist(), strict=True))
    return pa.array(usual_spellings(counts).values(), pa.string()).take(encoded.indices)


def _first_of_each(bags: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each (bag, key), bag by bag in the order given, and the bag of each."""
    order = np.lexsort((keys, bags))
    is_first = np.ones(len(order), dtype=bool)
    is_first[1:] = (np.diff(bags[order]) != 0) | (np.diff(keys[order]) != 0)
    rows = np.sort(order[is_first])
    rows = rows[np.argsort(bags[rows], kind="stable")]
    return rows, bags[rows]


def group_rows(rows: Iterable[Row]) -> Iterator[pa.RecordBatch]:
    """Bags in order of first appearance. A repeated sentence is kept once, and its labels all count."""
    columns = _columns(iter(rows))
    tails = _codes(columns["tail_id"])
    bags = _codes(_codes(columns["head_id"]) * (tails.max() + 1) + tails)
    edges = np.arange(bags.max() + 2)

    kept, kept_bags = _first_of_each(bags, columns["key"].to_numpy())
    sentence_starts = np.searchsorted(kept_bags, edges)
    names = _in_usual_spelling(pc.list_flatten(columns["relations"]))
    facts, fact_bags = _first_of_each(bags[pc.list_parent_indices(columns["relations"]).to_numpy()], _codes(names))
    fact_starts = np.searchsorted(fact_bags, edges)
    unlabelled = np.bincount(bags, columns["relations"].is_valid().to_numpy(zero_copy_only=False)) == 0

    def struct(fields: dict[str, str], chosen: np.ndarray) -> pa.StructArray:
        return pa.StructArray.from_arrays([columns[column].take(chosen) for column in fields.values()], list(fields))

    def lists(starts: np.ndarray, values: pa.Array, null: np.ndarray | None = None) -> pa.ListArray:
        offsets = (starts - starts[0]).astype(np.int32)
        return pa.ListArray.from_arrays(offsets, values, mask=None if null is None else pa.array(null))

    cuts = np.unique(np.searchsorted(sentence_starts, np.arange(0, len(kept), _ROWS_PER_BATCH)))
    cuts = np.union1d(cuts, edges[-1:])
    sentence_fields = {name: name for name in FEATURES["sentences"].feature}
    for first, end in pairwise(cuts):
        starts, relation_starts = sentence_starts[first : end + 1], fact_starts[first : end + 1]
        batch = {
            role: struct({field: f"{role}_{field}" for field in FEATURES[role]}, kept[starts[:-1]])
            for role in ("head", "tail")
        }
        relations = names.take(facts[relation_starts[0] : relation_starts[-1]])
        batch["relations"] = lists(relation_starts, relations, unlabelled[first:end])
        batch["sentences"] = lists(starts, struct(sentence_fields, kept[starts[0] : starts[-1]]))
        yield pa.record_batch(batch).cast(SCHEMA)
