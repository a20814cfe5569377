"""Which blocks mention both entities of a fact, and which of a large corpus's blocks are kept for training."""

import logging
from typing import NamedTuple

from .database import Store

logger = logging.getLogger(__name__)

# Each fact is looked up from the entity with fewer facts, which keeps a country from meeting all its citizens.
_FIND_FACTS = """
    CREATE TABLE block_facts AS
    WITH degrees AS (SELECT key, count(*) AS degree FROM (SELECT unnest([head, tail]) AS key FROM facts) GROUP BY key),
    oriented AS (
        SELECT DISTINCT head, relation, tail, if(h.degree <= t.degree, head, tail) AS key,
            if(h.degree <= t.degree, tail, head) AS other
        FROM facts JOIN degrees h ON h.key = head JOIN degrees t ON t.key = tail WHERE head != tail
    )
    SELECT block, head, relation, tail
    FROM (SELECT block, keys, unnest(list_distinct(keys)) AS key FROM blocks) JOIN oriented USING (key)
    WHERE list_contains(keys, other)
"""
_SAMPLE = """
    CREATE TABLE sampled_blocks AS
    SELECT block, stop - start AS size FROM blocks
    QUALIFY sum(size) OVER (ORDER BY hash(block, $seed), block) - size < $characters
"""
# Relations take turns, so that a rare one keeps its text. Within each, every fact comes once before any comes twice.
_EXTRAS = """
    CREATE TABLE extra_blocks AS
    WITH repeats AS (
        SELECT *, row_number() OVER (PARTITION BY head, relation, tail ORDER BY draw, block) AS use
        FROM (SELECT *, hash(block, $seed) AS draw FROM block_facts)
    ),
    turns AS (
        SELECT block, min(turn) AS turn
        FROM (SELECT *, row_number() OVER (PARTITION BY relation ORDER BY use, draw, block) AS turn FROM repeats)
        GROUP BY block
    )
    SELECT block, stop - start AS size FROM blocks JOIN turns USING (block) ANTI JOIN sampled_blocks USING (block)
    QUALIFY sum(size) OVER (ORDER BY turn, hash(block, $seed), block) - size < $characters
"""
_CHOSEN = """
    SELECT document, start, stop, is_extra FROM blocks
    JOIN (SELECT block, false AS is_extra FROM sampled_blocks UNION ALL SELECT block, true FROM extra_blocks)
    USING (block) ORDER BY block
"""
_FACT_BLOCKS_TO_VALIDATE = 50


class Block(NamedTuple):
    """A stretch of the document in one row of the scan.

    Args:
        is_extra: Whether it was chosen for its facts. Held out, such blocks would make a model look better than it is.
    """

    document: int
    start: int
    end: int
    is_extra: bool


def find_facts(store: Store) -> int:
    """Find the facts of each block, and return how many facts have a block but label no bag."""
    store.attach_files("blocks")
    store.run(_FIND_FACTS)
    return store.count("facts SEMI JOIN block_facts USING (head, relation, tail) ANTI JOIN positive USING (head, tail)")


def choose_blocks(store: Store, characters: int, seed: int) -> list[Block]:
    """Blocks of up to about this many characters, in the corpus's order: half at random, and half for their facts."""
    store.run(_SAMPLE, characters=characters // 2, seed=seed)
    store.run(_EXTRAS, characters=characters // 2, seed=seed)
    chosen = list(map(Block._make, store.rows(_CHOSEN)))
    if store.count("sampled_blocks SEMI JOIN block_facts USING (block)") >= _FACT_BLOCKS_TO_VALIDATE:
        return chosen
    if any(block.is_extra for block in chosen):
        logger.warning("Facts are rarer in the corpus than in the text kept, so train will overrate the precision")
    return [block._replace(is_extra=False) for block in chosen]
