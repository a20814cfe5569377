"""Reading the new triples out of the store, each with the passages that support it."""

from collections.abc import Iterator

import pyarrow as pa

from ...annotation.naming import NameRank
from .database import Store
from .filtering import BEST_FIRST, NEW
from .pooling import whole_groups

_PASSAGE_ORDER = "ORDER BY passage_score DESC, is_best DESC, length, batch, stretch, head_start, tail_start"

# A bag holds a repeated sentence once. The links still know every document that has it.
_SUPPORT_WITH_REPEATS = """(
    SELECT place, sentences.document FROM support
    JOIN links ON low = least(head, tail) AND high = greatest(head, tail) AND links.text_key = support.text_key
    JOIN sentences USING (sentence)
)"""

# The name that a document has for the entity of one of its mentions: the fullest form of a proper name, and the best
# name in place of any other words. There is none if a list, an id or a field names the entity.
_OWN_NAMES = f"""
    CREATE TABLE own_names AS
    WITH names AS (
        SELECT key, document, d.name, d.name_rank FROM descriptions d JOIN entities e USING (key)
        WHERE d.name_rank > {NameRank.ID:d} AND (e.name_rank <= {NameRank.PROPER:d} OR d.name_rank >= e.name_rank)
        QUALIFY bool_or(d.name != e.name) OVER (PARTITION BY key, document)
    ),
    mentions AS (
        SELECT place, document, sentence,
            unnest([head, tail]) AS key, unnest([head_start, tail_start]) AS first, unnest([head_end, tail_end]) AS last
        FROM shown JOIN (SELECT batch, stretch, sentence FROM stretches) USING (batch, stretch) WHERE rank = 1
    )
    SELECT place, key, name FROM mentions JOIN names USING (key, document)
    QUALIFY 1 = row_number() OVER (
        PARTITION BY place, key
        ORDER BY
            name_rank >= {NameRank.PARTLY_PROPER:d} AND contains(
                ' ' || name || ' ', ' ' || trim(regexp_replace(sentence[first + 1:last], '[\\s\\pZ]+', ' ', 'g')) || ' '
            ) DESC,
            name_rank DESC, length(name) DESC, name
    )
"""
_NO_OWN_NAMES = "CREATE TABLE own_names (place BIGINT, key UBIGINT, name VARCHAR)"
_ROWS = """
    SELECT a.place, coalesce(hn.name, h.name) AS head, relation, coalesce(tn.name, t.name) AS tail, score,
        head_id, tail_id, h.type AS head_type, t.type AS tail_type, sentence_count, document_count,
        sentence, s.document, page, sentence_start, head_start, head_end, tail_start, tail_end, passage_score
    FROM accepted a
    JOIN document_counts USING (place)
    JOIN shown USING (place)
    JOIN stretches s USING (batch, stretch)
    JOIN entities h ON h.key = a.head
    JOIN entities t ON t.key = a.tail
    LEFT JOIN own_names hn ON hn.place = a.place AND hn.key = a.head
    LEFT JOIN own_names tn ON tn.place = a.place AND tn.key = a.tail
    ORDER BY a.place, rank
"""


def read_new_triples(store: Store, threshold: float, max_passages: int, is_from_bags: bool) -> Iterator[pa.Table]:
    """The new triples from the threshold up, best first, in batches that each end with a triple.

    A triple has a row for each of its passages, best first, which share its `place`. A text is shown once, however
    many documents have it.
    """
    # One sort or join a statement: DuckDB can run out of memory when several must spill at once.
    query = f"SELECT row_number() OVER ({BEST_FIRST}) AS place, * {NEW} AND score >= $threshold"
    store.run(f"CREATE TABLE accepted AS {query}", threshold=threshold)
    query = """
        CREATE TABLE support AS
        SELECT place, p.* EXCLUDE (relation, score), p.score AS passage_score, document, text_key, length
        FROM passages p JOIN accepted USING (head, relation, tail) JOIN stretches USING (batch, stretch)
        WHERE p.score >= $threshold AND NOT is_repeat
    """
    store.run(query, threshold=threshold)
    store.run(f"""
        CREATE TABLE document_counts AS
            SELECT place, count(*) AS document_count
            FROM (SELECT DISTINCT place, document FROM {_SUPPORT_WITH_REPEATS if is_from_bags else "support"})
            GROUP BY place;
        CREATE OR REPLACE TABLE support AS
            FROM support QUALIFY row_number() OVER (PARTITION BY place, text_key {_PASSAGE_ORDER}) = 1;
        CREATE TABLE shown AS
            SELECT *, row_number() OVER (PARTITION BY place {_PASSAGE_ORDER}) AS rank FROM support
            QUALIFY rank <= {max_passages:d};
        DROP TABLE support;
    """)
    store.run(_OWN_NAMES if store.has_descriptions() else _NO_OWN_NAMES)
    return whole_groups(store.batches(_ROWS), ["place"])
