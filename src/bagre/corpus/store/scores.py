"""What scoring adds to the store, a batch at a time. Writing needs no open store, so every process may do it.

Each batch has its `stretches` of text and its `passages`, which say which stretch supports which triple. A batch of
bags also has `scored`, a row for each triple. A batch of documents has `window_pairs`, and its triples are pooled from
all the batches. That third table is written last, so a batch that has it is whole.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...annotation.gazetteer import entity_keys
from .database import Store, table_parts, write_table_file
from .pooling import group_edges

_TRIPLE = {"head": pa.uint64(), "relation": pa.string(), "tail": pa.uint64(), "score": pa.float64()}
SCORED = pa.schema(_TRIPLE | {"sentence_count": pa.int64()})
STRETCHES = pa.schema(
    {"sentence": pa.large_string(), "document": pa.string(), "page": pa.int64(), "sentence_start": pa.int64()}
)
# `stretch` is a row of the batch's stretches, and the offsets count from its start. A passage `is_best` in its bag or
# window, and then has that one's score. One that `is_repeat` overlaps a better passage, and is not shown.
PASSAGES = pa.schema(
    _TRIPLE
    | {"is_best": pa.bool_(), "is_repeat": pa.bool_(), "stretch": pa.int64()}
    | dict.fromkeys(("head_start", "head_end", "tail_start", "tail_end"), pa.int32())
)
# Two entities in one window, and how many sentences mention either that no earlier window of theirs has.
WINDOW_PAIRS = pa.schema({"window": pa.int32(), "low": pa.uint64(), "high": pa.uint64(), "sentences": pa.int32()})

# From the scores of the triples' windows, how many scores each triple has, and how many windows: its one score.
Pooling = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class Evidence(NamedTuple):
    """One batch's `STRETCHES` and `PASSAGES`."""

    stretches: pa.Table
    passages: pa.Table


def write_scored_bags(folder: Path, progress: int, scored: pa.Table, evidence: Evidence) -> None:
    """Add a batch of bags to the store in `folder`. `progress` is how many bags are scored, with these."""
    _write_evidence(folder, progress, evidence)
    write_table_file(folder, "scored", progress, scored)


def count_scored_bags(folder: Path) -> int:
    """The `progress` of the last batch of bags, or 0."""
    return max(table_parts(folder, "scored"), default=0)


def write_scored_documents(folder: Path, batch: int, window_pairs: pa.Table, evidence: Evidence) -> None:
    """Add the batch of documents that has this number to the store in `folder`."""
    _write_evidence(folder, batch, evidence)
    write_table_file(folder, "window_pairs", batch, _with_batch(window_pairs, batch))


def scored_document_batches(folder: Path) -> set[int]:
    """The numbers of the batches of documents that are finished."""
    return set(table_parts(folder, "window_pairs"))


def _write_evidence(folder: Path, batch: int, evidence: Evidence) -> None:
    stretches = evidence.stretches
    stretches = stretches.append_column("stretch", pa.array(np.arange(len(stretches))))
    stretches = stretches.append_column("text_key", pa.array(entity_keys(stretches["sentence"].to_pylist())))
    stretches = stretches.append_column("length", pc.utf8_length(stretches["sentence"]))
    write_table_file(folder, "stretches", batch, _with_batch(stretches, batch))
    write_table_file(folder, "passages", batch, _with_batch(evidence.passages, batch))


def _with_batch(rows: pa.Table, batch: int) -> pa.Table:
    return rows.append_column("batch", pa.array(np.full(len(rows), batch)))


def load_scored_bags(store: Store) -> None:
    """Load all the batches of bags, of which there is at least one."""
    for table in ("stretches", "passages", "scored"):
        store.attach_files(table)


def load_scored_documents(store: Store, pool: Pooling) -> int:
    """Load all the batches of documents, and return the number of windows.

    The store's pairs become those that share a window, and each triple gets one score from all its windows.
    """
    store.run("DELETE FROM pairs")
    if not scored_document_batches(store.folder):
        return 0
    for table in ("stretches", "passages", "window_pairs"):
        store.attach_files(table)
    store.run("""
        CREATE TABLE pair_totals AS
            SELECT low, high, count(*) AS windows, sum(sentences)::BIGINT AS sentence_count
            FROM window_pairs GROUP BY low, high;
        INSERT INTO pairs (low, high) SELECT low, high FROM pair_totals;
    """)
    # The triples are numbered, so that only numbers have to pass through Python.
    store.run("""
        CREATE TABLE candidates AS
            SELECT row_number() OVER () AS triple, head, relation, tail, windows, sentence_count
            FROM (SELECT DISTINCT head, relation, tail FROM passages)
            JOIN pair_totals ON low = least(head, tail) AND high = greatest(head, tail)
    """)
    rows = store.table("""
        SELECT triple, score, windows FROM passages JOIN candidates USING (head, relation, tail)
        WHERE is_best ORDER BY triple
    """)
    edges = group_edges(rows, ["triple"])
    triples = rows.take(edges[:-1])
    scores = pool(rows["score"].to_numpy(), np.diff(edges), triples["windows"].to_numpy())
    with store.reading("pooled_scores", pa.table({"triple": triples["triple"], "score": scores})):
        store.run("""
            CREATE TABLE scored AS
                SELECT head, relation, tail, score, sentence_count FROM candidates JOIN pooled_scores USING (triple);
            DROP TABLE candidates;
            DROP TABLE pair_totals;
        """)
    return store.count('(SELECT DISTINCT batch, "window" FROM window_pairs)')
