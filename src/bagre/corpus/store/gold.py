"""Comparing the new triples with gold facts.

A gold fact joins two *sides*, each of which stands for one entity or, as a shared name does, for any of several. It is
one fact however many pairs it could be about, so the joins below start from the pairs that there are.
"""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from ...annotation.gazetteer import entity_keys
from .database import Store
from .filtering import NEW

SidedFact = tuple[int, str, int]  # the number of the head's side, the relation, and the number of the tail's side

_MENTIONED = "(SELECT unnest(keys) FROM documents)"
_WITH_SIDES = "JOIN sides h ON h.key = head JOIN sides t ON t.key = tail"
_SAME_SIDES = "g.head_side = h.side AND g.tail_side = t.side"


def load_gold(store: Store, facts: Sequence[SidedFact], sides: Sequence[Collection[str]]) -> int:
    """Load those of the facts that the store's KB lacks, and return their number.

    Args:
        sides: The ids that each side may stand for.
    """
    numbers = np.repeat(np.arange(len(sides)), [len(ids) for ids in sides])
    keys = entity_keys(entity_id for ids in sides for entity_id in ids)
    with store.reading("given", pa.table({"side": numbers, "key": keys})):
        store.run("CREATE TABLE sides AS FROM given")
    columns = list(map(list, zip(*facts, strict=True)))
    with store.reading(
        "given", pa.table([*columns, np.arange(len(facts))], ["head_side", "relation", "tail_side", "fact"])
    ):
        store.run("CREATE TABLE gold AS FROM given")
    store.run(f"DELETE FROM gold WHERE fact IN (SELECT fact FROM {_matches('facts')})")
    return store.count("gold")


def has_a_mentioned_entity(store: Store) -> bool:
    """Whether the corpus mentions any entity of the gold facts."""
    return store.count(f"sides WHERE key IN {_MENTIONED}") > 0


def count_unreached(store: Store, relations: Collection[str]) -> dict[str, int]:
    """How many gold facts no score could have found, each under its first cause.

    Args:
        relations: Those that the model has.
    """
    query = f"""
        WITH mentioned AS (SELECT side FROM sides WHERE key IN {_MENTIONED}),
        together AS (
            SELECT fact, bool_or(EXISTS (
                FROM allowed_types a WHERE (a.head_type, a.relation, a.tail_type) = (ht.type, g.relation, tt.type)
            )) AS fits
            FROM ordered_pairs {_WITH_SIDES} JOIN gold g ON {_SAME_SIDES}
            JOIN entity_types ht ON ht.key = head JOIN entity_types tt ON tt.key = tail
            GROUP BY fact
        )
        SELECT
            CASE
                WHEN NOT list_contains($relations, relation) THEN 'unknown_relation'
                WHEN head_side NOT IN (FROM mentioned) OR tail_side NOT IN (FROM mentioned) THEN 'unmentioned_entity'
                WHEN fits IS NULL THEN 'never_together'
                WHEN NOT fits THEN 'other_types'
            END AS cause,
            count(*)
        FROM gold LEFT JOIN together USING (fact) GROUP BY cause
    """
    counts = dict(store.rows(query, relations=list(relations)))
    causes = ("unknown_relation", "unmentioned_entity", "never_together", "other_types")
    return {cause: counts.get(cause, 0) for cause in causes}


def count_found(store: Store, threshold: float) -> tuple[int, int]:
    """How many gold facts are among the new triples, and how many of the new triples are gold facts."""
    matches = _matches(f"(SELECT head, relation, tail {NEW} AND score >= $threshold)")
    query = f"SELECT count(DISTINCT fact), count(DISTINCT (head, g.relation, tail)) FROM {matches}"
    ((found, correct),) = store.rows(query, threshold=threshold)
    return found, correct


def _matches(triples: str) -> str:
    return f"{triples} x {_WITH_SIDES} JOIN gold g ON {_SAME_SIDES} AND g.relation = x.relation"
