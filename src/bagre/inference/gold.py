"""Measuring an extraction against the facts that its corpus is known to state."""

import logging
from collections.abc import Sequence

from ..annotation.spelling import SpellingIndex, spelling_key
from ..corpus.matching import match_entities
from ..corpus.store import Store, gold
from ..data_scripts.knowledge_base import KnowledgeBase
from ..data_scripts.readers.annotations import is_local_id
from ..data_scripts.schema import Alias
from ..modeling.errors import InputError
from ..modeling.relations import NA, RelationSet
from .known_facts import match_relations, relations_in

logger = logging.getLogger(__name__)


class GoldFacts:
    """Gold facts, matched to a model's relations and then to a corpus's entities, by the rules that match a KB.

    Facts that differ only in how they are written are one fact.
    """

    def __init__(self, facts: KnowledgeBase, relations: RelationSet) -> None:
        self._facts = facts
        self._relations = relations
        self._relation_names = match_relations(facts.triples, relations)
        self._count = 0
        self._check_relations()

    def load(self, store: Store, listed: Sequence[Alias], kb: KnowledgeBase, mention_count: int) -> None:
        """Put the facts that the KB lacks into a store that has the scanned corpus and the KB."""
        if not mention_count:
            raise InputError(
                "no mention of any entity was found in the corpus, so there is nothing to measure. Check that it is "
                "the right text, and that any --entities file has the names as the text writes them, in the same "
                "letter case"
            )
        # The gold facts and the KB share relations and entities that neither the model nor the text has.
        kb_relations = {spelling_key(name): name for name in relations_in(kb.triples)}
        relations = {name: kb_relations.get(spelling_key(name), name) for name in relations_in(self._facts.triples)}
        relations |= self._relation_names
        triples = [triple for triple in self._facts.triples if triple[1] in relations]
        ids = list(dict.fromkeys(entity_id for head, _, tail in triples for entity_id in (head, tail)))

        sides: dict[frozenset[str], int] = {}
        side_of = {}
        for gold_id, meant in self._match_ids(ids, store, listed, kb).items():
            side_of[gold_id] = sides.setdefault(frozenset(meant), len(sides))
        facts = dict.fromkeys((side_of[head], relations[name], side_of[tail]) for head, name, tail in triples)

        self._count = gold.load_gold(store, list(facts), list(sides))
        if not self._count:
            raise InputError("every gold fact is in the KB, so there is no new one to find: leave out --kb")
        if not gold.has_a_mentioned_entity(store):
            entities = store.sample_entities(3)
            raise InputError(
                f"the corpus mentions no entity of the gold facts. Those are like {ids[:3]!r:.200}, and the corpus's "
                f"ids and names are like {entities!r:.300}. Write the gold facts in these, or give --entities a file "
                "that has the gold ids with their names"
            )

    def measure(self, store: Store, threshold: float, new_triples: int) -> dict[str, float]:
        """The end of the funnel, for a store whose triples are judged."""
        unreached = gold.count_unreached(store, self._relations.names)
        found, correct = gold.count_found(store, threshold) if new_triples else (0, 0)
        precision = correct / max(new_triples, 1)
        recall = found / self._count
        return {
            "gold_facts": self._count,
            "gold_facts_not_reached": sum(unreached.values()),
            **{f"not_reached_{cause}": count for cause, count in unreached.items()},
            "gold_facts_found": found,
            "precision": precision,
            "recall": recall,
            "f1": 2 * precision * recall / (precision + recall) if found else 0.0,
        }

    def _match_ids(
        self, ids: Sequence[str], store: Store, listed: Sequence[Alias], kb: KnowledgeBase
    ) -> dict[str, set[str]]:
        """The ids that each gold id stands for: those of entities, or else its other spellings here and in the KB."""
        matches = match_entities(self._facts, listed, store, unpaired=True)
        meant = {gold_id: set(matches.respelled.get(gold_id, [gold_id])) for gold_id in ids}
        if matches.unmatched_ids:
            spellings = SpellingIndex(matches.unmatched_ids | _ids_of(kb))
            meant |= {gold_id: set(spellings.find(gold_id)) for gold_id in matches.unmatched_ids & meant.keys()}

        # An annotation's own id was matched by one of its names. A tagger may know the entity by any of the others.
        by_name = {gold_id for gold_id in matches.respelled if is_local_id(gold_id) and gold_id in meant}
        names = [(gold_id, name) for gold_id, name, _ in self._facts.aliases if gold_id in by_name]
        if names:
            names_as_ids = KnowledgeBase([(name, NA, name) for _, name in names], [])
            named = match_entities(names_as_ids, listed, store, unpaired=True)
            for gold_id, name in names:
                if name not in named.unmatched_ids:
                    meant[gold_id].update(named.respelled.get(name, [name]))
        return meant

    def _check_relations(self) -> None:
        others = [name for name in relations_in(self._facts.triples) if name not in self._relation_names]
        if not self._relation_names:
            raise InputError(
                f"the gold facts have none of the model's relations. They have {others[:5]!r:.300}, and the model has "
                f"{list(self._relations.names[:10])!r:.400}. Rename them in the gold facts"
            )
        if others:
            logger.warning("The model lacks these relations of the gold facts, which count as missed: %.300s", others)


def _ids_of(kb: KnowledgeBase) -> set[str]:
    return {entity_id for head, _, tail in kb.triples for entity_id in (head, tail)}
