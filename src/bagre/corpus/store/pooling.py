"""Pooling: giving each chosen pair its sentences from the whole corpus, as a bag."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from ...modeling.records import ENTITY_FIELDS
from .database import Store
from .schema import POOLED_BAGS

logger = logging.getLogger(__name__)

_ROWS_PER_SLICE = 200_000  # that are sorted at a time

_PAIR = ("head", "tail")
_BAG_ROWS = """
    SELECT c.head, c.tail, c.relations, p.text, p.document, p.page, p.start,
        if(c.head = p.low, p.low_start, p.high_start) AS head_start,
        if(c.head = p.low, p.low_end, p.high_end) AS head_end,
        if(c.tail = p.low, p.low_start, p.high_start) AS tail_start,
        if(c.tail = p.low, p.low_end, p.high_end) AS tail_end,
        h.id AS head_id, h.name AS head_name, h.type AS head_type,
        t.id AS tail_id, t.name AS tail_name, t.type AS tail_type
    FROM (FROM chosen WHERE draw >= $first AND draw < $end AND ($split IS NULL OR split = $split)) c
    JOIN (FROM pooled WHERE draw >= $first AND draw < $end) p
        ON p.low = least(c.head, c.tail) AND p.high = greatest(c.head, c.tail)
    JOIN entities h ON h.key = c.head
    JOIN entities t ON t.key = c.tail
    ORDER BY c.draw, c.head, c.tail, p.sentence
"""


def pool_sentences(store: Store, max_sentences: int) -> int:
    """Give the chosen pairs their sentences, and return how many pairs had more than `max_sentences`.

    A repeated sentence counts once, and a hash of the text decides which stay.
    """

    def replace_pooled(query: str) -> None:
        store.run(f"CREATE OR REPLACE TABLE pooled AS {query}")

    # One sort or join a statement: DuckDB can run out of memory when several must spill at once.
    replace_pooled("SELECT DISTINCT least(head, tail) AS low, greatest(head, tail) AS high FROM chosen")
    replace_pooled("FROM links SEMI JOIN pooled USING (low, high)")
    replace_pooled("FROM pooled QUALIFY sentence = min(sentence) OVER (PARTITION BY low, high, text_key)")
    replace_pooled("SELECT *, row_number() OVER (PARTITION BY low, high ORDER BY text_key) AS place FROM pooled")
    over_limit = store.count("pooled WHERE place = $limit + 1", limit=max_sentences)
    replace_pooled(f"FROM pooled JOIN sentences USING (sentence) WHERE place <= {max_sentences:d}")
    # So that a range of draws is a range of rows.
    replace_pooled("FROM pooled ORDER BY draw")
    store.run("CREATE OR REPLACE TABLE chosen AS FROM chosen ORDER BY draw")
    if over_limit:
        logger.warning("%s pairs have over %s sentences, and keep that many", f"{over_limit:,}", f"{max_sentences:,}")
    return over_limit


def read_bags(store: Store, split: str | None = None) -> Iterator[pa.Table]:
    """The pooled bags, or one split's, as `POOLED_BAGS`.

    Their order is random but repeatable. A bag's sentences are in the order of the corpus.
    """
    cuts = store.rows("SELECT DISTINCT draw FROM pooled WHERE rowid % $rows = 0", rows=_ROWS_PER_SLICE)
    for first, end in pairwise(sorted({0.0, 1.0, *(draw for (draw,) in cuts)})):
        batches = store.batches(_BAG_ROWS, first=first, end=end, split=split)
        yield from map(_as_bags, whole_groups(batches, _PAIR))


def whole_groups(batches: Iterable[pa.Table], keys: Sequence[str]) -> Iterator[pa.Table]:
    """The same rows, in batches that never part two neighbouring rows with the same `keys`."""
    held = None
    for batch in batches:
        held = batch if held is None else pa.concat_tables([held, batch])
        last_start = group_edges(held, keys)[-2]  # the last group may go on in the next batch
        if last_start:
            yield held[:last_start]
            held = held[last_start:]
    if held:
        yield held


def group_edges(rows: pa.Table, keys: Sequence[str]) -> np.ndarray:
    """Where each run of rows with the same `keys` starts, and where the last one ends."""
    is_edge = np.zeros(len(rows) + 1, dtype=bool)
    is_edge[[0, -1]] = True
    for key in keys:
        values = rows[key].to_numpy()
        is_edge[1:-1] |= values[1:] != values[:-1]
    return np.flatnonzero(is_edge).astype(np.int32)


def _as_bags(rows: pa.Table) -> pa.Table:
    """Nest the rows of `_BAG_ROWS`, one for each sentence, into a row for each bag."""
    edges = group_edges(rows, _PAIR)
    first_rows = edges[:-1]
    columns = {name: rows[name].combine_chunks() for name in rows.column_names}
    bags = {
        "relations": columns["relations"].take(first_rows),
        "starts": pa.ListArray.from_arrays(edges, columns["start"]),
        "pages": pa.ListArray.from_arrays(edges, columns["page"]),
    }
    sentences = {"text": columns["text"], "source": columns["document"]}
    for role in ("head", "tail"):
        entity = [columns[f"{role}_{field}"].take(first_rows) for field in ENTITY_FIELDS]
        bags[role] = pa.StructArray.from_arrays(entity, ENTITY_FIELDS)
        spans = np.stack([columns[f"{role}_start"], columns[f"{role}_end"]], axis=1)
        sentences[role] = pa.FixedSizeListArray.from_arrays(spans.ravel(), 2)
    fields = POOLED_BAGS.field("sentences").type.value_type.names
    arrays = [sentences.get(name, pa.nulls(len(rows))) for name in fields]
    bags["sentences"] = pa.ListArray.from_arrays(edges, pa.StructArray.from_arrays(arrays, fields))
    return pa.table(bags).select(POOLED_BAGS.names).cast(POOLED_BAGS)
