"""Choosing the pairs that are worth scoring, and the scored triples that are new."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import pyarrow as pa

from .database import Store

TypedRelation = tuple[str, str, str]  # the head's type, the relation, and the tail's type
UNTYPED = ""

NEW = "FROM judged WHERE fits AND NOT is_known"
BEST_FIRST = "ORDER BY score DESC, head_id, relation, tail_id"


def entity_type_names(store: Store) -> list[str]:
    """The distinct types of the entities, as they are written."""
    return [name for (name,) in store.rows("SELECT DISTINCT type FROM entities WHERE type IS NOT NULL ORDER BY type")]


def typed_relations_in_kb(store: Store) -> dict[TypedRelation, int]:
    """Each relation of the KB with the types that it joins there, and in how many facts."""
    rows = store.rows("""
        SELECT h.type, relation, t.type, count(*)
        FROM facts JOIN entities h ON h.key = head JOIN entities t ON t.key = tail
        WHERE h.type IS NOT NULL AND t.type IS NOT NULL GROUP BY ALL
    """)
    return {(head_type, relation, tail_type): count for head_type, relation, tail_type, count in rows}


def set_type_filter(store: Store, known_types: Mapping[str, str], allowed: Collection[TypedRelation]) -> None:
    """Say which types each relation may join.

    Args:
        known_types: What `allowed` calls each of the entities' types. An entity of any other is `UNTYPED`.
    """
    renaming = _string_table(known_types.items(), ["written", "known"])
    with store.reading("renaming", renaming):
        query = "SELECT key, coalesce(known, $untyped) FROM entities LEFT JOIN renaming ON written = type"
        store.run(f"INSERT INTO entity_types {query}", untyped=UNTYPED)
    with store.reading("allowed", _string_table(allowed, ["head_type", "relation", "tail_type"])):
        store.run("INSERT INTO allowed_types FROM allowed")


def _string_table(rows: Iterable[Sequence[str]], names: Sequence[str]) -> pa.Table:
    records = [dict(zip(names, row, strict=True)) for row in rows]
    return pa.Table.from_pylist(records, pa.schema(dict.fromkeys(names, pa.string())))


def choose_pairs_of_allowed_types(store: Store) -> dict[str, int]:
    """Choose the ordered pairs whose types some relation may join, and return this stage of the funnel."""
    store.run("""
        SET disabled_optimizers = 'join_order,build_side_probe_side';  -- the pairs must stream past the small tables
        INSERT INTO chosen (head, tail, draw)
            SELECT head, tail, draw
            FROM ordered_pairs JOIN entity_types h ON h.key = head JOIN entity_types t ON t.key = tail
            SEMI JOIN allowed_types ON head_type = h.type AND tail_type = t.type;
        RESET disabled_optimizers;
    """)
    pairs, chosen = store.count_ordered_pairs(), store.count("chosen")
    return {"pairs": pairs, "pairs_of_other_types": pairs - chosen, "pairs_scored": chosen}


def judge_triples(store: Store, threshold: float) -> dict[str, int]:
    """Put the scored triples through the type filter and the KB, and return this stage of the funnel."""
    store.run("""
        CREATE TABLE judged AS
        SELECT s.*, he.id AS head_id, te.id AS tail_id,
            EXISTS (
                FROM allowed_types a WHERE a.relation = s.relation AND a.head_type = h.type AND a.tail_type = t.type
            ) AS fits,
            EXISTS (FROM facts f WHERE f.head = s.head AND f.relation = s.relation AND f.tail = s.tail) AS is_known
        FROM scored s
        JOIN entity_types h ON h.key = s.head JOIN entity_types t ON t.key = s.tail
        JOIN entities he ON he.key = s.head JOIN entities te ON te.key = s.tail
    """)
    query = """
        SELECT count(*), count(*) FILTER (NOT fits), count(*) FILTER (fits AND is_known),
            count(*) FILTER (fits AND NOT is_known)
        FROM judged WHERE score >= $threshold
    """
    (counts,) = store.rows(query, threshold=threshold)
    stages = ("triples_above_threshold", "triples_of_other_types", "known_triples", "new_triples")
    return dict(zip(stages, counts, strict=True))


def best_rejected_triple(store: Store, threshold: float) -> tuple[str, str, str, float] | None:
    """The head, the relation, the tail and the score of the best new triple below the threshold."""
    query = f"""
        SELECT h.name, relation, t.name, score FROM ({NEW} AND score < $threshold {BEST_FIRST} LIMIT 1)
        JOIN entities h ON h.key = head JOIN entities t ON t.key = tail
    """
    return next(iter(store.rows(query, threshold=threshold)), None)
