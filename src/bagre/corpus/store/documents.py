"""Whole documents in the store, for the methods that read them."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from .database import Store, table_file, table_parts, write_table_file

_KEYS = "(SELECT unnest(keys) FROM documents)"


def part_numbers(folder: Path) -> list[int]:
    """The parts of the corpus, in their order."""
    return sorted(table_parts(folder, "documents"))


def read_part(folder: Path, number: int) -> pa.Table:
    """One part's documents. This needs no open store."""
    with table_file(folder, "documents", number).open("rb") as file:
        return pq.read_table(file)


def entities_of_documents(store: Store) -> pa.Table:
    """Each entity that a stored document mentions, in the order of the keys.

    An entity is `labelled` if the KB has it, or if the documents mark it, as an annotated corpus does. Of any
    other entity, the lack of a fact says nothing.
    """
    labelled = "key IN (FROM kb_entities) OR key IN (SELECT key FROM descriptions)"
    return store.table(f"SELECT *, {labelled} AS labelled FROM entities WHERE key IN {_KEYS} ORDER BY key")


def count_characters(store: Store) -> int:
    """The length of all the stored documents."""
    return store.rows("SELECT coalesce(sum(length(text)), 0) FROM documents")[0][0]


def facts_of_documents(store: Store) -> list[tuple[int, str, int]]:
    """The facts between such entities, by their keys."""
    return store.rows(f"SELECT DISTINCT * FROM facts WHERE head IN {_KEYS} AND tail IN {_KEYS} ORDER BY ALL")


def pair_neighbours(store: Store) -> None:
    """Add the pairs of entities that follow each other in a document, so that every entity is in some pair."""
    store.run("""
        INSERT INTO pairs (low, high)
        SELECT least(one, next), greatest(one, next)
        FROM (SELECT unnest(keys[:-2]) AS one, unnest(keys[2:]) AS next FROM documents) WHERE one != next
        EXCEPT SELECT low, high FROM pairs
    """)


def write_window_scores(folder: Path, number: int, rows: pa.Table, pairs: pa.Table) -> None:
    """Add one part's candidate triples, and the ordered pairs that were scored. This needs no open store."""
    write_table_file(folder, "window_scores", number, rows)
    write_table_file(folder, "window_pairs", number, pairs)  # last, so that a part with pairs is whole


def scored_parts(folder: Path) -> set[int]:
    """The parts that `write_window_scores` has finished."""
    return set(table_parts(folder, "window_pairs"))


def pool_window_scores(store: Store) -> int:
    """Give each triple the score and the evidence of its best window, and return how many pairs were scored."""
    store.attach_files("window_scores")
    store.attach_files("window_pairs")
    store.run("""
        INSERT INTO chosen (head, tail) SELECT DISTINCT head, tail FROM window_pairs;
        INSERT INTO pairs (low, high)
            SELECT least(head, tail), greatest(head, tail) FROM chosen EXCEPT SELECT low, high FROM pairs;
        CREATE TABLE scored AS
            SELECT * REPLACE (count(*) OVER triple AS sentence_count) FROM window_scores
            WINDOW triple AS (PARTITION BY head_key, relation, tail_key)
            QUALIFY row_number() OVER (triple ORDER BY score DESC, document, sentence_start) = 1
    """)
    return store.count("chosen")
