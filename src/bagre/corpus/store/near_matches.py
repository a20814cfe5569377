"""New triples that would be known facts but for one difference, which is how a KB that does not match shows itself."""

from collections import Counter
from collections.abc import Collection
from typing import Literal, NamedTuple

import pyarrow as pa

from ...annotation.gazetteer import entity_keys
from .database import Store

# If more facts than this differ in one id alone, as those of a country's citizens do, they say nothing about that id.
_MAX_ALIKE_FACTS = 20


class RelationMatch(NamedTuple):
    """New triples of one relation about the pairs that the KB has under another, or the other way round.

    Args:
        repeated: How many facts have such a triple.
        out_of: How many could have had one. If only the order differs, how many were found in either order.
        example: The head's id, the relation and the tail's id of one of the triples.
        with_both: How many of the triples have a head that has their relation in the KB already.
        is_listed_together: True if the KB has both relations for some pair.
    """

    relation: str
    kb_relation: str
    is_reversed: bool
    repeated: int
    out_of: int
    example: list[str]
    with_both: int = 0
    is_listed_together: bool | None = None


class IdMatch(NamedTuple):
    """New triples whose head or tail seems to be in the KB under an id that matches no entity.

    Args:
        sign: What suggests it. The id is of a foreign `style`, or has the `same words` as the entity's name or id,
            or has those `words` among others, or has the same `facts` as the entity.
        repeated: How many cases show the sign.
        out_of: How many could have shown it.
        example: The head's id, the relation and the tail's id of one of the triples, and then the KB's id.
    """

    role: Literal["head", "tail"]
    sign: Literal["style", "same words", "words", "facts"]
    repeated: int
    out_of: int
    example: list[str]


_FOUND = """
    CREATE TABLE found AS
    SELECT head, relation, tail, is_known, [head_id, relation, tail_id] AS example
    FROM judged WHERE fits AND score >= $threshold
"""
_OTHER_RELATION = """
    WITH in_text AS (SELECT DISTINCT * FROM facts SEMI JOIN ordered_pairs USING (head, tail)),
    totals AS (SELECT relation AS kb_relation, count(*) AS total FROM in_text GROUP BY 1),
    either_way AS (
        SELECT head, tail, relation AS kb_relation, false AS is_reversed FROM in_text
        UNION ALL SELECT tail, head, relation, true FROM in_text
    ),
    together AS (
        SELECT DISTINCT relation, kb_relation, is_reversed, true AS is_listed_together
        FROM in_text JOIN either_way USING (head, tail)
    )
    FROM (
        SELECT relation, kb_relation, is_reversed, count(*), any_value(total), min(example), count(has_it)
        FROM found JOIN either_way USING (head, tail) JOIN totals USING (kb_relation)
        LEFT JOIN (SELECT DISTINCT head, relation, true AS has_it FROM facts) USING (head, relation)
        WHERE NOT is_known AND relation != kb_relation GROUP BY 1, 2, 3
    ) LEFT JOIN together USING (relation, kb_relation, is_reversed)
"""
_OTHER_ORDER = """
    SELECT n.relation, n.relation, true, count(*) FILTER (NOT is_known) AS reversed, count(*),
        min(example) FILTER (NOT is_known)
    FROM found n
    WHERE is_known OR EXISTS (FROM facts f WHERE f.head = n.tail AND f.relation = n.relation AND f.tail = n.head)
    GROUP BY 1 HAVING reversed > 0
"""

# The facts whose one end is an unmatched id and whose `other` is in the text, and the new triples in the same form.
_ENDS = """
    WITH open_facts AS (
        SELECT DISTINCT id, is_foreign, relation, {other} AS other FROM facts JOIN unmatched ON key = {role}
        WHERE {other} IN (SELECT head FROM ordered_pairs) AND relation IN (SELECT relation FROM allowed_types)
    ),
    telling_facts AS (FROM open_facts QUALIFY count(*) OVER (PARTITION BY relation, other) <= {max_alike:d}),
    new AS (SELECT {role} AS key, relation, {other} AS other, example FROM found WHERE NOT is_known),
    strangers AS (FROM new ANTI JOIN kb_entities USING (key))
"""
_WORDS = r"""
    CREATE OR REPLACE MACRO words(text) AS regexp_extract_all(lower(text), '[\pL\pM\pN]+');
    CREATE OR REPLACE MACRO has_words(id, name) AS list_has_all(words(id), words(name));
    CREATE OR REPLACE MACRO has_same_words(id, name) AS
        has_words(id, name) AND has_words(name, regexp_replace(id, '\(.*\)$', ''));
"""
# One word of a name, such as a surname, is in too many others.
_ALIKE_IN_WORDS = """
    SELECT count(DISTINCT key) FILTER (is_alike), count(DISTINCT key), min(example) FILTER (is_alike)
    FROM (
        SELECT key, list_append(example, f.id) AS example,
            (len(words(e.name)) > 1 AND {are_alike}(f.id, e.name)) OR (e.id != e.name AND {are_alike}(f.id, e.id))
            AS is_alike
        FROM strangers JOIN telling_facts f USING (relation, other) JOIN entities e USING (key)
    )
"""
_SIGNS = {
    "style": """
        SELECT count(example), count(*), min(list_append(example, id)) FILTER (example IS NOT NULL)
        FROM (SELECT relation, other, min(id) AS id FROM open_facts WHERE is_foreign GROUP BY ALL)
        LEFT JOIN (SELECT relation, other, min(example) AS example FROM new GROUP BY ALL) USING (relation, other)
        GROUP BY relation
    """,
    "same words": _ALIKE_IN_WORDS.format(are_alike="has_same_words"),
    "words": _ALIKE_IN_WORDS.format(are_alike="has_words"),
    # Two people may share a birthplace, but seldom most of their facts. Towns of one region do, and so does an entity
    # that a model relates to everything, but then it has many twins or many other triples.
    "facts": """,
        ids AS (SELECT id, count(DISTINCT other) AS size FROM telling_facts GROUP BY id HAVING size > 1),
        keys AS (SELECT key, count(DISTINCT other) AS key_size FROM strangers GROUP BY key HAVING key_size > 1),
        twins AS (
            SELECT id, key, min(list_append(example, id)) AS example
            FROM strangers JOIN telling_facts USING (relation, other) JOIN ids USING (id) JOIN keys USING (key)
            GROUP BY id, key
            HAVING 2 * count(DISTINCT other) > any_value(size) AND 2 * count(DISTINCT other) >= any_value(key_size)
            QUALIFY count(*) OVER (PARTITION BY id) = 1 AND count(*) OVER (PARTITION BY key) = 1
        )
        SELECT count(*), least((SELECT count(*) FROM ids), (SELECT count(*) FROM keys)), min(example) FROM twins
    """,
}


def collect_accepted(store: Store, threshold: float) -> tuple[Counter[str], Counter[str]]:
    """Set the triples from the threshold up aside for the searches below, and count each relation's known and new."""
    store.run(_FOUND, threshold=threshold)
    query = "SELECT relation, count(*) FROM found WHERE is_known = $is_known GROUP BY relation"
    return Counter(dict(store.rows(query, is_known=True))), Counter(dict(store.rows(query, is_known=False)))


def count_facts_in_text(store: Store) -> int:
    """How many of the KB's facts are about a pair of the text."""
    return store.count("(SELECT DISTINCT * FROM facts SEMI JOIN ordered_pairs USING (head, tail))")


def find_relation_matches(store: Store) -> list[RelationMatch]:
    """The ways in which new triples repeat the KB's pairs, the most frequent first."""
    matches = [RelationMatch(*row) for query in (_OTHER_RELATION, _OTHER_ORDER) for row in store.rows(query)]
    return sorted(matches, key=lambda match: (-match.repeated, match))


def find_id_matches(store: Store, unmatched_ids: Collection[str], foreign_ids: Collection[str]) -> list[IdMatch]:
    """The signs that some of the KB's unmatched ids stand for entities of new triples, the most frequent first.

    Args:
        foreign_ids: Those of them that could stand for any entity, since none is written in their way.
    """
    if not unmatched_ids:
        return []
    ids = list(unmatched_ids)
    unmatched = pa.table({"key": entity_keys(ids), "id": ids, "is_foreign": [kb_id in foreign_ids for kb_id in ids]})
    store.run(_WORDS)
    matches = []
    with store.reading("unmatched", unmatched):
        for role, other in (("head", "tail"), ("tail", "head")):
            ends = _ENDS.format(role=role, other=other, max_alike=_MAX_ALIKE_FACTS)
            for sign, query in _SIGNS.items():
                matches += [IdMatch._make((role, sign, *row)) for row in store.rows(ends + query)]
    return sorted((match for match in matches if match.repeated), key=lambda match: (-match.repeated, match))
