"""What sort of thing a type stands for, and which of a model's types a tagger's type may be."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from enum import IntEnum, auto
from functools import lru_cache
from typing import NamedTuple

from .english import ROLES, word_set
from .spelling import spelling_key, split_prefix


class Kind(IntEnum):
    """The broad classes that all schemes of types have in common."""

    PERSON = auto()
    ORGANISATION = auto()
    PLACE = auto()
    TIME = auto()
    NUMBER = auto()
    OTHER = auto()  # known to be none of those
    UNKNOWN = auto()


# The names that schemes give a whole kind, with Wikidata's ids, and then those of its parts.
_GENERAL_TYPES = {
    Kind.PERSON: word_set("per pers person people peop human individual q5"),
    Kind.ORGANISATION: word_set("org organisation organization q43229"),
    Kind.PLACE: word_set("loc location place geo q2221906"),
    Kind.TIME: word_set("time date tim dat datetime temporal"),
    Kind.NUMBER: word_set("num number numeric"),
    Kind.OTHER: word_set("misc miscellaneous other"),
}
_NARROW_TYPES = {
    Kind.PERSON: (ROLES - {"owner", "partner", "producer", "rival"})
    | word_set("artist athlete character man musician politician scientist woman"),
    Kind.ORGANISATION: word_set("""
        academy agency airline association band bank business charity club college company corporation firm
        foundation institute institution party school team university q4830453 q3918
    """),
    Kind.PLACE: word_set("""
        city continent country county district fac facility gpe island lake mountain municipality nation province
        region river settlement state town village q515 q6256
    """),
    Kind.TIME: word_set("year day period duration"),
    Kind.NUMBER: word_set("age amount cardinal money ordinal percent percentage quantity"),
    Kind.OTHER: word_set("""
        album art award book chemical compound disease disorder drug event film game gene genre language law movie
        nationality norp prize product protein religion software song species symptom work
    """),
}
_KINDS = {word: kind for table in (_NARROW_TYPES, _GENERAL_TYPES) for kind, words in table.items() for word in words}
_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])")
# Listed entities of one type show which tags it gets, if there are this many. A rarer tag is the tagger's mistake.
_MIN_EXAMPLES = 5
_MIN_SHARE = 0.1


class TypeMatch(NamedTuple):
    """What one of a tagger's types is to a model.

    Args:
        name: The model's type to give such an entity, or None if no one type says it.
        fits: All the model's types that such an entity may have. The type filter allows what any of them allows.
    """

    name: str | None
    fits: frozenset[str]


@lru_cache(maxsize=4096)
def type_noun(type_name: str | None) -> str:
    """The word that says what a type is, in small letters and in the singular.

    >>> [type_noun(name) for name in ("dbo:SoccerClub", "/people/person", "Cities", "WORK_OF_ART", "place of birth")]
    ['club', 'person', 'city', 'work', 'place']
    """
    words = [word.lower() for word in _WORD.findall(split_prefix(type_name or "")[1])]
    if "of" in words[1:]:
        words = words[: words.index("of", 1)]
    if len(words) > 1 and words[-1] in ("name", "entity"):
        words.pop()
    noun = words[-1] if words else ""
    forms = (noun, noun.removesuffix("s"), noun.removesuffix("es"), noun.removesuffix("ies") + "y")
    return next((form for form in forms if form in _KINDS), noun)


@lru_cache(maxsize=4096)
def kind_of_type(type_name: str | None) -> Kind:
    """The kind that a type's name shows."""
    return _KINDS.get(type_noun(type_name), Kind.UNKNOWN)


def match_types(
    tags: Iterable[str], model_types: Collection[str], examples: Mapping[tuple[str, str], int]
) -> dict[str, TypeMatch]:
    """Match each of a tagger's types to a model's. A type of which nothing is known is never ruled out.

    Args:
        examples: How many listed entities of each type the tagger gave each tag, by (tag, type).

    >>> match_types(["PER"], ["human", "city"], {})
    {'PER': TypeMatch(name='human', fits=frozenset({'human'}))}
    """
    tags_of_type: dict[str, Counter[str]] = {spelling_key(name): Counter() for name in model_types}
    for (tag, listed_type), count in examples.items():
        tags_of_type.get(spelling_key(listed_type), Counter())[tag] += count

    matches = {}
    for tag in tags:
        namesakes = [name for name in model_types if spelling_key(name) == spelling_key(tag)]
        fits = {name for name in model_types if _may_cover(tag, name, tags_of_type[spelling_key(name)], namesakes)}
        matches[tag] = TypeMatch(_choose_name(tag, namesakes, fits, tags_of_type), frozenset(fits))
    return matches


def _may_cover(tag: str, model_type: str, seen_tags: Counter[str], namesakes: Collection[str]) -> bool:
    if model_type in namesakes:
        return True
    if seen_tags[tag] > 1 and seen_tags[tag] >= _MIN_SHARE * seen_tags.total():
        return True
    tag_kind, model_kind = kind_of_type(tag), kind_of_type(model_type)
    if namesakes and tag_kind in (Kind.OTHER, Kind.UNKNOWN) and not _is_general(tag):
        return False  # the two share a scheme, in which a chemical is no disease
    if Kind.UNKNOWN in (tag_kind, model_kind):
        return seen_tags.total() < _MIN_EXAMPLES
    return tag_kind == model_kind


def _choose_name(
    tag: str, namesakes: Collection[str], fits: Collection[str], tags_of_type: Mapping[str, Counter[str]]
) -> str | None:
    kind = kind_of_type(tag)
    general = [name for name in fits if _is_general(name) and kind_of_type(name) == kind]
    if namesakes or len(general) == 1:
        return min(namesakes or general)
    if len(fits) != 1:
        return None
    (name,) = fits
    # A nationality is a MISC, and is no film merely because the model knows no other such type.
    is_same_kind = kind == kind_of_type(name) and kind not in (Kind.OTHER, Kind.UNKNOWN)
    is_same_noun = type_noun(name) == type_noun(tag)
    return name if is_same_kind or is_same_noun or tags_of_type[spelling_key(name)][tag] > 1 else None


def _is_general(type_name: str) -> bool:
    return type_noun(type_name) in _GENERAL_TYPES.get(kind_of_type(type_name), ())
