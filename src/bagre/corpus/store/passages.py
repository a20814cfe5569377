"""Which passages mention both entities of a fact, and which of a large corpus's passages are kept for training."""

from .database import Store

# Each fact is looked up from the entity with fewer facts, which keeps a country from meeting all its citizens.
_FIND_FACTS = """
    CREATE TABLE passage_facts AS
    WITH degrees AS (SELECT key, count(*) AS degree FROM (SELECT unnest([head, tail]) AS key FROM facts) GROUP BY key),
    oriented AS (
        SELECT DISTINCT head, relation, tail, if(h.degree <= t.degree, head, tail) AS key,
            if(h.degree <= t.degree, tail, head) AS other
        FROM facts JOIN degrees h ON h.key = head JOIN degrees t ON t.key = tail WHERE head != tail
    )
    SELECT passage, head, relation, tail
    FROM (SELECT passage, keys, unnest(list_distinct(keys)) AS key FROM passages) JOIN oriented USING (key)
    WHERE list_contains(keys, other)
"""
# Relations take turns, so that a rare one keeps its text. Within each, every fact comes once before any comes twice.
_CHOOSE = """
    WITH repeats AS (
        SELECT *, row_number() OVER (PARTITION BY head, relation, tail ORDER BY draw, passage) AS use
        FROM (SELECT *, hash(passage, $seed) AS draw FROM passage_facts)
    ),
    turns AS (
        SELECT passage, min(turn) AS turn
        FROM (SELECT *, row_number() OVER (PARTITION BY relation ORDER BY use, draw, passage) AS turn FROM repeats)
        GROUP BY passage
    ),
    queued AS (
        SELECT passage, document, start, stop, turn IS NOT NULL AS has_fact,
            sum(stop - start) OVER (PARTITION BY turn IS NULL ORDER BY turn, hash(passage, $seed), passage)
            - (stop - start) AS characters_before
        FROM passages LEFT JOIN turns USING (passage)
    ),
    budget AS (
        SELECT least(with_facts, $characters * greatest(with_facts / total, $least_share)) AS for_facts
        FROM (SELECT sum(if(has_fact, stop - start, 0)) AS with_facts, sum(stop - start) AS total FROM queued)
    )
    SELECT document, start, stop FROM queued, budget
    WHERE characters_before < if(has_fact, for_facts, $characters - for_facts) ORDER BY passage
"""
_LEAST_SHARE_WITH_FACTS = 0.5


def find_facts(store: Store) -> int:
    """Find the facts of each passage, and return how many facts have a passage but label no bag."""
    store.attach_files("passages")
    store.run(_FIND_FACTS)
    return store.count(
        "facts SEMI JOIN passage_facts USING (head, relation, tail) ANTI JOIN positive USING (head, tail)"
    )


def choose_passages(store: Store, characters: int, seed: int) -> list[tuple[int, int, int]]:
    """The document, the start and the end of passages that hold about this many characters, in the corpus's order.

    Those with a fact keep their share of the text, or get half of the room if their share is smaller.
    """
    return store.rows(_CHOOSE, characters=characters, seed=seed, least_share=_LEAST_SHARE_WITH_FACTS)
