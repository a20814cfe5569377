"""Whole documents in the store, for the methods that read them."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from .database import Store, table_file, table_parts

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


def types_of_entities(store: Store) -> pa.Table:
    """The key and the type of each entity that a stored document mentions, in the order of the keys."""
    return store.table(f"SELECT key, type FROM entities WHERE key IN {_KEYS} ORDER BY key")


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
