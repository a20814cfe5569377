"""What the English words around a name say of the kind of thing that it stands for there."""

import re
from collections.abc import Container

from . import english
from .entity_types import Kind
from .places import is_region

COMPANIES = english.word_set("company firm corporation")
BUSINESSES = COMPANIES | english.word_set("airline bank brewery manufacturer publisher retailer startup studio label")
TOWNS = english.word_set("city town")
_NOUNS = {
    Kind.ORGANISATION: BUSINESSES
    | english.word_set("""
        academy agency association band charity club college foundation group hospital institute museum newspaper
        organisation organization party school society team university
    """),
    Kind.PLACE: TOWNS
    | english.word_set("airport county district island lake municipality park province river village"),
    Kind.OTHER: english.word_set("album book drug festival film game magazine novel series ship song"),
}
KIND_OF_NOUN = {noun: kind for kind, nouns in _NOUNS.items() for noun in nouns}
# These tell a kind in "is a brand", though "the brand" is too vague to link.
_MORE_NOUNS = {
    Kind.ORGANISATION: english.word_set("""
        automaker brand business carmaker chain conglomerate division multinational subsidiary supplier
    """),
    Kind.PLACE: english.word_set("""
        borough capital commune community country hamlet kingdom metropolis mountain nation neighborhood neighbourhood
        parish place port region republic resort seat settlement state suburb territory township
    """),
    Kind.PERSON: english.ROLES | frozenset(english.GENDERED_NOUNS),
}
_KIND_OF_ANY_NOUN = {noun: kind for kind, nouns in _MORE_NOUNS.items() for noun in nouns} | KIND_OF_NOUN
# A firm too may be "a producer" or "a rival", so such a noun rules out no more than a place.
_KINDS_OF_A_ROLE = frozenset({Kind.PERSON, Kind.ORGANISATION})

# "is a small Polish town", after a name and perhaps a bracket
_INTRODUCTION = re.compile(
    r"""["” ]*(?:\([^()\0]{0,200}\) ?)?,? ?(?:(?:is|was) (?:an?|the)|(?<=, )an?) ([^.,;()\0]{1,90})"""
)
_IS = r"(?:is|was|has\s+been)\s+(?:(?:now|also|still|\w+ly)\s+)?"
_PREDICATE = re.compile(
    rf"""\s*(?:
        (?P<place>borders|{_IS}bordered|lies\s+(?:on|in|at|between|near|along|north|south|east|west)
            |ha[sd]\s+(?:a\s+population|an\s+area)|,\s+the\s+capital|,\s+D\.?C|['’]s\s+(?:population|mayor|capital))
        |(?P<organisation>{_IS}(?:headquartered|based|listed\s+on|traded\s+on)|employs|manufactures|shares\s+(?:rose|fell)
            |['’]s\s+(?:headquarters|subsidiar(?:y|ies)|shareholders|revenues?|CEO|chief\s+executive))
        |(?P<either>{_IS}(?:located|situated|founded|established|incorporated))
    )\b""",
    re.VERBOSE,
)
_KINDS_OF_PREDICATE = {
    "place": frozenset({Kind.PLACE}),
    "organisation": frozenset({Kind.ORGANISATION}),
    "either": frozenset({Kind.PLACE, Kind.ORGANISATION}),
}
_KINDS_BEFORE_OF = {
    **dict.fromkeys(english.word_set("capital mayor outskirts population suburb"), _KINDS_OF_PREDICATE["place"]),
    **dict.fromkeys(english.word_set("ceo chairman shares subsidiary"), _KINDS_OF_PREDICATE["organisation"]),
    "founder": _KINDS_OF_PREDICATE["either"],
}
_SELDOM_BEFORE_A_PERSON = english.word_set("acquired across at founded inside outside throughout toured")
_OFTEN_BEFORE_A_PLACE = english.word_set("borders invaded reached visit visited visiting visits")
_PERSONAL_PREDICATE = re.compile(r"\s+(?:was\s+born|died|married|graduated)\b")
_NEXT_IN_ADDRESS = re.compile(r" ?,\s+(\w+)")


def read_introduction(text: str, end: int, nouns: Container[str]) -> tuple[list[str], int]:
    """Which of the `nouns` say what the name that stops at `end` is, and where the phrase with them ends.

    >>> read_introduction("Kessel is a river port and town in Peru.", 6, {"river", "port", "town"})
    (['port', 'town'], 31)
    """
    introduction = _INTRODUCTION.match(text, end)
    if not introduction:
        return [], end
    phrase: list[str] = []
    for word in introduction[1].split():
        follows_its_noun = phrase and phrase[-1] in nouns and (english.is_verb(word) or word.endswith(("ing", "en")))
        if word in english.PREPOSITIONS or word in ("that", "which", "who") or follows_its_noun:
            break
        phrase.append(word)
    # The last noun of "film studio" says what it is. Both nouns of "town and municipality" do.
    heads = [word for word, following in zip(phrase, [*phrase[1:], "and"], strict=False) if following == "and"]
    return [word for word in heads if word in nouns], introduction.start(1) + len(" ".join(phrase))


def stated_kinds(text: str, start: int, end: int) -> frozenset[Kind]:
    """The kinds that a name can have, where words such as "is a city" say so. Where none do, the set is empty."""
    predicate = _PREDICATE.match(text, end)
    if predicate and predicate.lastgroup:
        return _KINDS_OF_PREDICATE[predicate.lastgroup]
    nouns, _ = read_introduction(text, end, _KIND_OF_ANY_NOUN)
    kinds = frozenset(_KIND_OF_ANY_NOUN[noun] for noun in nouns)
    if kinds:
        return kinds | _KINDS_OF_A_ROLE if Kind.PERSON in kinds else kinds
    if english.previous_word(text, start) == "of" and english.next_word(text, end) not in ("'", "’"):
        return _KINDS_BEFORE_OF.get(english.previous_word(text, start - len("of ")), kinds)
    return kinds


def casts_doubt(text: str, start: int, end: int, kind: Kind) -> bool:
    """Whether the words around a person's or an organisation's name would suit another kind as well, or better."""
    if english.next_word(text, end) in ("'", "’"):
        return False
    before = english.previous_word(text, start)
    if before in _OFTEN_BEFORE_A_PLACE or (kind == Kind.PERSON and before in _SELDOM_BEFORE_A_PERSON):
        return True
    return is_before_a_region(text, end) or english.follows_place_cue(text, start)


def is_before_a_region(text: str, end: int) -> bool:
    """Whether the name that stops at `end` reads as the start of an address, as in "Paris, Texas"."""
    following = _NEXT_IN_ADDRESS.match(text, end)
    return following is not None and is_region(following[1])


def is_plainly_a_person(text: str, start: int, end: int) -> bool:
    """Whether a name has a title, or is said to do what only people do."""
    return english.previous_word(text, start) in english.TITLES or _PERSONAL_PREDICATE.match(text, end) is not None
