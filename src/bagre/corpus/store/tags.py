"""Giving the entities that a tagger found the types of a model."""

from collections.abc import Collection

import pyarrow as pa

from ...annotation.entity_types import match_types
from .database import Store

_TAGGED = "(FROM descriptions WHERE is_tagged AND type IS NOT NULL)"


def apply_model_types(store: Store, listed_entities: pa.Table, model_types: Collection[str]) -> dict[str, set[str]]:
    """Replace each tag by the model's type that says the same, where there is one. A listed type stays.

    Returns:
        For each type that tagged entities now have, all the model's types that such an entity may be of.
    """
    tags = [tag for (tag,) in store.rows(f"SELECT DISTINCT type FROM {_TAGGED} ORDER BY type")]
    if not tags or not model_types:
        return {}
    typed = listed_entities.select(["key", "type"]).drop_null()
    covered: dict[str, set[str]] = {}
    with store.reading("typed", typed):
        query = f"SELECT d.type, typed.type, count(DISTINCT key) FROM {_TAGGED} d JOIN typed USING (key) GROUP BY ALL"
        examples = {(tag, listed_type): count for tag, listed_type, count in store.rows(query)}
        for tag, match in match_types(tags, model_types, examples).items():
            name = match.name or tag
            covered.setdefault(name, set()).update(match.fits)
            is_tagged = f"key IN (SELECT key FROM {_TAGGED}) AND key NOT IN (SELECT key FROM typed)"
            store.run(f"UPDATE entities SET type = $name WHERE type = $tag AND {is_tagged}", name=name, tag=tag)
    return covered
