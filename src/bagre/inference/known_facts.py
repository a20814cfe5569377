"""Leaving out the facts that a KB already has, however it spells them.

A KB that cannot be matched would let its facts come out as new, so that stops the run. One that merely lacks some
relations, or has no fact about this text, does not. Three checks tell them apart: of the relations before the scan, of
the ids after it, and of the triples themselves after scoring, which is in `mismatches.py`.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from ..annotation.spelling import SpellingIndex, spelling_key
from ..corpus.matching import EntityMatches, are_codes_like, match_entities
from ..corpus.store import Store, filtering, near_matches
from ..data_scripts.knowledge_base import KnowledgeBase
from ..data_scripts.schema import Alias, Triple
from ..modeling.errors import InputError
from ..modeling.records import clean_relations
from ..modeling.relations import RelationSet
from .mismatches import ID_CURE, MOST, ORDER_CURE, RelationCheck, check_ids

logger = logging.getLogger(__name__)

_SELDOM = 1 / 5
_FEW_IDS = 20  # A list or a KB with fewer may well share none with the other.
_ROLES = (("head", 0), ("tail", 2))
_OTHER_IDS = "the KB's ids are not the entities', so its facts would come out as new"


class KnownFacts:
    """A KB, matched to a model's relations and then to a corpus's entities."""

    def __init__(self, kb: KnowledgeBase, relations: RelationSet) -> None:
        self._kb = kb
        self._relations = relations
        self._relation_names = match_relations(kb.triples, relations)
        _check_relations(kb.triples, relations, self._relation_names)
        self._matches = EntityMatches()

    def load(self, store: Store, listed: Sequence[Alias]) -> None:
        """Put the facts into a store that has the scanned corpus, or refuse if their ids are not the entities'."""
        if not self._kb.triples:
            return
        matches = match_entities(self._kb, listed, store)
        self._check_styles(matches, listed)
        self._check_overlap(matches, listed)
        self._report_unmatched_ids(matches.unmatched_ids if listed else matches.foreign_ids)
        self._matches = matches
        store.load_facts(list(self._respelled_triples(matches)))
        self._check_order(store)
        if store.count_ordered_pairs() and not store.kb_has_a_fact_about_the_text():
            logger.warning(
                "The KB has no fact about two entities of this text, so it removes nothing. Its facts are like %.200r",
                self._kb.triples[0],
            )

    def check_new_triples(self, store: Store, threshold: float) -> None:
        """Refuse if the new triples from the threshold up look like the KB's facts in another form."""
        if not self._kb.triples:
            return
        known, new = near_matches.collect_accepted(store, threshold)
        in_kb = set(self._relation_names.values())
        check = RelationCheck(self._relations, in_kb, known, new, near_matches.count_facts_in_text(store))
        check.check(near_matches.find_relation_matches(store))
        check_ids(near_matches.find_id_matches(store, self._matches.unmatched_ids, self._matches.foreign_ids))

    def _respelled_triples(self, matches: EntityMatches) -> Iterator[Triple]:
        """Each fact as the model and the entities spell it. A name that entities share may stand for any of them."""
        ids = matches.respelled
        for head, kb_relation, tail in self._kb.triples:
            relation = self._relation_names.get(kb_relation, kb_relation)
            if head in ids or tail in ids:
                yield from product(ids.get(head, [head]), [relation], ids.get(tail, [tail]))
            else:
                yield head, relation, tail

    def _check_styles(self, matches: EntityMatches, listed: Sequence[Alias]) -> None:
        """Refuse if a relation's heads or tails are written in a style of their own, and so are some entities.

        A KB's companies are not a text's events. So they must have the type for that place, unless no fact is left.
        """
        strangers = matches.entities_unknown_to_kb
        if not strangers:
            return
        facts = self._relevant_facts()
        totals = Counter(relation for _, relation, _ in facts)
        is_all_foreign = all(head in matches.foreign_ids or tail in matches.foreign_ids for head, _, tail in facts)
        types = {entity_id: spelling_key(kind) for entity_id, _, kind in listed if kind}
        for side, (role, position) in enumerate(_ROLES):
            foreign = [fact for fact in facts if fact[position] in matches.foreign_ids]
            examples = {fact[1]: fact[position] for fact in foreign}
            for relation, count in Counter(relation for _, relation, _ in foreign).items():
                if 2 * count <= totals[relation]:
                    continue
                fitting = {spelling_key(pair[side]) for pair in self._relations.type_pairs.get(relation, ())}
                meant = [entity_id for entity_id in strangers if is_all_foreign or types.get(entity_id) in fitting]
                if meant:
                    raise InputError(
                        f"{_OTHER_IDS}. The {role}s of its {relation!r} are like {examples[relation]!r:.100}, which is "
                        f"no entity's id or name, and it has nothing like the text's {meant[:3]!r:.200}. {ID_CURE}"
                    )

    def _check_overlap(self, matches: EntityMatches, listed: Sequence[Alias]) -> None:
        """Refuse if none of the KB's many heads, or none of its tails, is among many listed entities."""
        if not matches.unmatched_ids:
            return
        listed_ids = {entity_id for entity_id, _, _ in listed}
        if len(listed_ids) < _FEW_IDS:
            return
        facts = self._relevant_facts()
        ids_by_role = {role: {fact[position] for fact in facts} for role, position in _ROLES}
        unmatched = {role: ids for role, ids in ids_by_role.items() if ids <= matches.unmatched_ids}
        for role, ids in unmatched.items():
            # If the other role matches, the two share a database, and its other codes are other entities.
            if len(ids) < _FEW_IDS or (len(unmatched) == 1 and are_codes_like(ids, listed_ids)):
                continue
            raise InputError(
                f"{_OTHER_IDS}. None of its {len(ids):,} {role}s, such as {min(ids)!r:.100}, is the id or the name of "
                f"a listed entity, such as {listed[0][:2]!r:.200}. {ID_CURE}. If it is about other entities, leave "
                "out --kb"
            )

    def _report_unmatched_ids(self, ids: set[str]) -> None:
        if not ids:
            return
        facts = [fact for fact in self._relevant_facts() if fact[0] in ids or fact[2] in ids]
        if facts:
            logger.warning(
                "%s of the KB's facts, such as %.200r, have an id that is no entity's id or name, and remove nothing",
                f"{len(facts):,}",
                facts[0],
            )

    def _check_order(self, store: Store) -> None:
        """Refuse if a relation's types in the KB are those of training the other way round."""
        counts = filtering.typed_relations_in_kb(store)
        in_kb: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
        for (head_type, relation, tail_type), count in counts.items():
            in_kb[relation][spelling_key(head_type), spelling_key(tail_type)] += count
        # In a large KB, a few facts of a rare relation have such types by chance.
        enough = min(MOST.min_count, _SELDOM * sum(counts.values()))
        for relation, pairs in self._relations.type_pairs.items():
            in_training = {(spelling_key(head_type), spelling_key(tail_type)) for head_type, tail_type in pairs}
            swapped = {pair for pair in in_kb[relation] if pair[::-1] in in_training}
            is_frequent = sum(in_kb[relation][pair] for pair in swapped) >= enough
            if swapped and is_frequent and in_training.isdisjoint(in_kb[relation]):
                head_type, tail_type = min(swapped)
                raise InputError(
                    f"the KB has {relation!r} with head and tail swapped, so its facts would come out as new: there it "
                    f"runs from {head_type!r} to {tail_type!r}, and in training the other way. {ORDER_CURE}"
                )

    def _relevant_facts(self) -> list[Triple]:
        """The facts whose relation the model has."""
        return [triple for triple in self._kb.triples if triple[1] in self._relation_names]


def match_relations(triples: Sequence[Triple], relations: RelationSet) -> dict[str, str]:
    """The model's name for each relation of the KB that it has."""
    index = SpellingIndex(relations.names)
    names = {}
    for kb_relation in relations_in(triples):
        alike = [kb_relation] if kb_relation in relations else index.find(kb_relation)
        if len(alike) > 1:
            raise InputError(
                f"the KB's relation {kb_relation!r} could be any of the model's {alike!r:.300}: spell it as one of them"
            )
        if alike:
            names[kb_relation] = alike[0]
    return names


def relations_in(triples: Sequence[Triple]) -> list[str]:
    """The triples' distinct relations, without NA."""
    return sorted(name for name in {relation for _, relation, _ in triples} if clean_relations([name]))


def _check_relations(triples: Sequence[Triple], relations: RelationSet, names: dict[str, str]) -> None:
    kb_relations = relations_in(triples)
    if kb_relations and not names:
        raise InputError(
            f"the KB has none of the model's relations, so its facts would come out as new. It has "
            f"{kb_relations[:5]!r:.300}, and the model has {list(relations.names[:10])!r:.400}. Rename them in the KB, "
            "or leave out --kb"
        )
    lacking = sorted(set(relations.names).difference(names.values()))
    others = [name for name in kb_relations if name not in names]
    if lacking and others:
        logger.warning(
            "The KB has no fact of the model's %.200s, so every such triple is new. The model lacks its %.200s",
            lacking[:10],
            others[:10],
        )
