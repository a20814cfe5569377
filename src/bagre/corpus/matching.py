"""Matching the KB's ids to the entities, which may spell them in another way."""

import re
import string
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ..annotation.spelling import SpellingIndex, is_code, spelling_key, split_prefix
from ..data_scripts.knowledge_base import KnowledgeBase
from ..data_scripts.readers.annotations import is_local_id
from ..data_scripts.schema import Alias
from .store import Store

_NAMES = "(names)"
_HASHES = "(hashes)"
_HASH = re.compile("[0-9a-f-]{16,}", re.IGNORECASE)
_LEADING_LETTERS = re.compile(r"[^\W\d_]*")
_SUFFIXED_CODE = re.compile(r"([a-z]+)\d+([_@.-][a-z]+)")


@dataclass
class EntityMatches:
    """What the KB's ids stand for.

    An id's *style* is words, a hash, or a code with certain letters. Q42 and Q7 share one, unlike P7 and Q7_en.

    Args:
        respelled: The entities that an id stands for, unless that is simply the entity with this id.
        unmatched_ids: Ids that match no entity.
        foreign_ids: Those of them whose style is that of no entity, so that any entity could be meant.
        entities_unknown_to_kb: The ids of the entities in the text whose style the KB does not use.
    """

    respelled: dict[str, list[str]] = field(default_factory=dict)
    unmatched_ids: set[str] = field(default_factory=set)
    foreign_ids: set[str] = field(default_factory=set)
    entities_unknown_to_kb: list[str] = field(default_factory=list)


def match_entities(kb: KnowledgeBase, listed: Sequence[Alias], store: Store, unpaired: bool = False) -> EntityMatches:
    """Match each id of the KB to the entities with that id, or else with that id spelled otherwise, or with that name.

    Args:
        listed: The user's list of entities, which may be empty.
        store: Has the scanned corpus, whose documents may bring more entities.
        unpaired: Also match those of them that are in none of the store's pairs.
    """
    kb_ids = {head for head, _, _ in kb.triples} | {tail for _, _, tail in kb.triples}
    open_ids = kb_ids.difference(entity_id for entity_id, _, _ in listed)
    if not open_ids or not (listed or store.has_descriptions()):
        return EntityMatches()
    matcher = _Matcher(kb, kb_ids, listed, store.names_in_pairs(unpaired))
    return matcher.match(open_ids)


def are_codes_like(kb_ids: Iterable[str], entity_ids: Iterable[str]) -> bool:
    """Whether all these ids of the KB are codes in a style that some entity has."""
    return set(map(_style, kb_ids)) <= set(map(_style, entity_ids)) - {_NAMES}


class _Matcher:
    def __init__(
        self, kb: KnowledgeBase, kb_ids: set[str], listed: Sequence[Alias], in_text: Sequence[tuple[str, str]]
    ) -> None:
        self.kb = kb
        self.kb_ids = kb_ids
        self.has_list = bool(listed)
        self.names = [*((entity_id, name) for entity_id, name, _ in listed), *in_text]
        self.entity_ids = dict.fromkeys(entity_id for entity_id, _ in self.names)
        self.ids_in_text = dict.fromkeys(entity_id for entity_id, _ in in_text)
        # A real id means one entity. A name that serves as an id, as a tagger's does, may have several forms.
        self.real_ids = {entity_id for entity_id, name in in_text if not _is_own_name(entity_id, name)}

    def match(self, open_ids: set[str]) -> EntityMatches:
        open_ids = open_ids - self.real_ids
        if any(map(is_local_id, self.real_ids)):  # a fact of one annotated document is not about another's entities
            open_ids = {kb_id for kb_id in open_ids if not is_local_id(kb_id)}
        respelled = self._match_by_id(open_ids)
        styles = {kb_id: _style(kb_id) for kb_id in open_ids.difference(respelled)}
        if not styles:
            return EntityMatches(respelled)

        # Where ids of its style match, a code that does not is another entity, even if it has the same name.
        matched_styles = set(map(_style, self.kb_ids.difference(styles)))
        doubtful = {kb_id for kb_id, style in styles.items() if style == _NAMES or style not in matched_styles}
        if not doubtful:
            return EntityMatches(respelled, set(styles))
        labels = _labels(self.kb, doubtful)
        by_name = _match_by_name(doubtful, labels, self.names)
        matches = EntityMatches(respelled | by_name, styles.keys() - by_name.keys())

        understood_styles = set(map(_style, self.entity_ids)) | {styles[kb_id] for kb_id in by_name}
        if not self.has_list:  # the few entities of a text need not be in the KB, and a name would have matched
            understood_styles.add(_NAMES)
        matches.foreign_ids = {kb_id for kb_id in doubtful - labels.keys() if styles[kb_id] not in understood_styles}
        if matches.foreign_ids:
            matched_entities = {entity_id for alike in matches.respelled.values() for entity_id in alike}
            kb_styles = {*matched_styles, *styles.values(), *map(_style, matched_entities)}
            matches.entities_unknown_to_kb = self._entities_in_other_styles(kb_styles)
        return matches

    def _match_by_id(self, kb_ids: set[str]) -> dict[str, list[str]]:
        if not kb_ids:
            return {}
        index = SpellingIndex(self.entity_ids)
        candidates = ((kb_id, index.find(kb_id)) for kb_id in kb_ids)
        return {kb_id: alike for kb_id, alike in candidates if alike}

    def _entities_in_other_styles(self, styles: set[str]) -> list[str]:
        others = [entity_id for entity_id in self.ids_in_text if _style(entity_id) not in styles]
        if _NAMES in styles:  # a name such as B52 only looks like a code
            return [entity_id for entity_id in others if entity_id in self.real_ids]
        return others


def _is_own_name(entity_id: str, name: str) -> bool:
    return entity_id == name or spelling_key(entity_id) == spelling_key(name)


def _style(entity_id: str) -> str:
    letters = entity_id.rstrip(string.digits)
    if letters.isalpha() and letters != entity_id:  # most ids, of which there may be millions
        return letters.lower()
    _, local_name = split_prefix(entity_id)
    if not is_code(local_name) or is_local_id(entity_id):
        return _NAMES
    if _HASH.fullmatch(local_name):
        return _HASHES
    suffixed = _SUFFIXED_CODE.fullmatch(local_name.lower())
    if suffixed:
        return "".join(suffixed.groups())
    return _LEADING_LETTERS.findall(local_name)[0].lower()


def _labels(kb: KnowledgeBase, kb_ids: set[str]) -> dict[str, list[str]]:
    """The names that the KB itself gives these ids, apart from the id's own spelling."""
    labels = defaultdict(list)
    for kb_id, name, _ in kb.aliases:
        if kb_id in kb_ids and not _is_own_name(kb_id, name) and not _is_own_name(split_prefix(kb_id)[1], name):
            labels[kb_id].append(name)
    return labels


def _match_by_name(
    kb_ids: set[str], labels: dict[str, list[str]], names: Iterable[tuple[str, str]]
) -> dict[str, list[str]]:
    ids_by_name = defaultdict(set)
    for entity_id, name in names:
        ids_by_name[spelling_key(name)].add(entity_id)
    matches = {}
    for kb_id in kb_ids:
        for name in (kb_id, split_prefix(kb_id)[1], *labels.get(kb_id, ())):
            alike = ids_by_name.get(spelling_key(name))
            if alike:
                matches[kb_id] = sorted(alike)
                break
    return matches
