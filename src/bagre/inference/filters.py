"""Two of the things that extraction leaves out: low scores, and types that a relation never has.

The third, the facts that are already known, is in `known_facts.py`.
"""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import product
from typing import NamedTuple

from ..annotation.spelling import spelling_key
from ..corpus.store import Store, filtering
from ..corpus.store.filtering import UNTYPED, TypedRelation
from ..modeling.configuration_bagre import BagConfig
from ..modeling.errors import InputError
from ..modeling.relations import RelationSet
from .scorer import check_threshold

logger = logging.getLogger(__name__)


class _CurvePoint(NamedTuple):
    threshold: float
    precision: float
    recall: float

    def __str__(self) -> str:
        return f"{self.precision:.3f}, at a threshold of {self.threshold:.4g} and a recall of {self.recall:.3f}"


def choose_threshold(config: BagConfig, threshold: float | None, precision: float | None) -> float:
    """The threshold that was given, or the lowest that reached `precision` on validation, or else the model's own."""
    if precision is None:
        return config.threshold if threshold is None else check_threshold(threshold)
    if threshold is not None or not 0 < precision <= 1:
        raise InputError("give either a threshold or a precision, which lies above 0 and up to 1")
    curve = config.validation_curve
    if not curve or not curve["precision"]:
        raise InputError("this model holds no validation scores to choose by: give a threshold instead")
    points = list(map(_CurvePoint, curve["threshold"], curve["precision"], curve["recall"]))
    reached = [point for point in points if point.precision >= precision]
    if not reached:
        raise InputError(
            f"validation never reached a precision of {precision}. The best was {points[0]}. The true "
            "precision is higher if the KB is incomplete, so ask for less and read the evidence"
        )
    logger.info("On validation, precision was %s. That is a lower bound if the KB is incomplete", str(reached[-1]))
    return reached[-1].threshold


def types_of(relations: RelationSet) -> list[str]:
    """The types that a model saw in training, as they were written."""
    return sorted({name for pairs in relations.type_pairs.values() for pair in pairs for name in pair} - {UNTYPED})


def set_type_filter(
    store: Store, relations: RelationSet, tagged_types: Mapping[str, Collection[str]] | None = None
) -> set[TypedRelation]:
    """Allow each relation between the types that it had in training or has in the KB.

    An entity without a type fits anywhere. So does one whose type the model has never seen, such as `city` where
    training had `town`: that type is unknown, not impossible.

    Args:
        tagged_types: For each type that a tagger's entities have, the model's types in whose place it may stand.
    """
    in_training = _seen_in_training(relations)
    in_kb = _by_spelling(typed for typed in filtering.typed_relations_in_kb(store) if typed[1] in relations)
    # A model that holds no record of types leaves it to the KB.
    known_types = {name for head_type, _, tail_type in in_training or in_kb for name in (head_type, tail_type)}
    covered = {spelling_key(tag): set(map(spelling_key, names)) for tag, names in (tagged_types or {}).items()}
    known_types.update(covered)

    written_types = filtering.entity_type_names(store)
    known_as = {name: spelling_key(name) for name in written_types if spelling_key(name) in known_types}
    unknown = [name for name in written_types if name not in known_as]
    if unknown:
        logger.warning(
            "The type filter is off for entities of the types %.200s, which the model has never seen. It knows %.200s",
            unknown[:5],
            sorted(known_types - {UNTYPED})[:10] or "no type",
        )
    allowed = _allowed_types(relations, in_training | in_kb, set(known_as.values()), covered)
    filtering.set_type_filter(store, known_as, allowed)
    return allowed


def allowed_types_of(relations: RelationSet) -> set[TypedRelation]:
    """The same, by training's types alone."""
    seen = _seen_in_training(relations)
    return _allowed_types(relations, seen, {name for head, _, tail in seen for name in (head, tail)}, {})


def _seen_in_training(relations: RelationSet) -> set[TypedRelation]:
    return _by_spelling((head, name, tail) for name, pairs in relations.type_pairs.items() for head, tail in pairs)


def _by_spelling(typed_relations: Iterable[TypedRelation]) -> set[TypedRelation]:
    return {(spelling_key(head), relation, spelling_key(tail)) for head, relation, tail in typed_relations}


def _allowed_types(
    relations: RelationSet, seen: set[TypedRelation], types: set[str], covered: Mapping[str, set[str]]
) -> set[TypedRelation]:
    """Every way in which a relation may join entities that are untyped or have one of `types`."""

    def fitting(seen_type: str) -> set[str]:
        if seen_type == UNTYPED:  # that entity could have had any type
            return {UNTYPED, *types}
        return {UNTYPED, seen_type, *(tag for tag, names in covered.items() if seen_type in names)}

    seen_pairs = defaultdict(list)
    for head_type, relation, tail_type in seen:
        seen_pairs[relation].append((head_type, tail_type))
    allowed: set[TypedRelation] = set()
    for relation in relations.names:
        for head_type, tail_type in seen_pairs[relation] or [(UNTYPED, UNTYPED)]:
            allowed.update(product(fitting(head_type), [relation], fitting(tail_type)))
    return allowed
