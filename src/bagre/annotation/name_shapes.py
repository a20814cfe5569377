"""What the words of a name, and those next to it, say of the thing that it names."""

import re
from functools import lru_cache

from ..modeling.names import fold_name
from . import english
from .capitals import PARTICLES
from .english import Gender
from .entity_types import Kind

_GENERATIONS = english.word_set("jr sr ii iii iv")
_NO_PART_OF_A_NAME = english.OPENERS | english.TITLES
_NOT_PERSONAL = english.THING_WORDS | english.NATIONALITIES | english.WEEKDAYS
_MAX_PERSONAL_WORDS = 5
_FIRST_WORD = re.compile(r"(\w+)(?:\s+|$)")
_NAME_WORD = re.compile(r"[^\s,.]+")
_PERSONAL_WORD = re.compile(r"[^\W\d][\w'-]*")
_CAPITAL_BEFORE = re.compile(r"(?<!\w)(\w[\w'’]*)[ \u00a0-]$")
_CAPITAL_AFTER = re.compile(r"[ \u00a0-](\w+)")


@lru_cache(maxsize=2**14)
def split_name(name: str) -> tuple[str, ...]:
    """A name's words in small letters, without full stops and commas.

    >>> split_name("J. Smith - Jones, Jr."), split_name("Acme S.A.")
    (('j', 'smith-jones', 'jr'), ('acme', 'sa'))
    """
    words = _NAME_WORD.findall(fold_name(name, ignore_case=True).replace(" - ", "-"))
    if len(words) > 2 and len(words[-1]) == len(words[-2]) == 1:
        words[-2:] = [words[-2] + words[-1]]
    return tuple(words)


def start_of_name(text: str, start: int, end: int) -> int:
    """Where the name in a run of capitalised words starts, after any such as "When" and "President"."""
    match = _FIRST_WORD.match(text, start, end)
    while match and match[1].lower() in _NO_PART_OF_A_NAME and not (len(match[1]) > 1 and match[1].isupper()):
        start = match.end()
        match = _FIRST_WORD.match(text, start, end)
    return start


def is_inside_longer_name(text: str, start: int, end: int) -> bool:
    """Whether a capitalised word that could belong to the same name stands next to this one."""
    before = _CAPITAL_BEFORE.search(text, max(start - 30, 0), start)
    if before and before[1][0].isupper() and before[1].lower() not in _NO_PART_OF_A_NAME:
        return not before[1].endswith(("'s", "’s"))
    after = _CAPITAL_AFTER.match(text, end)
    return bool(after and after[1][0].isupper() and after[1].lower() not in _NO_PART_OF_A_NAME)


def personal_words(words: tuple[str, ...]) -> tuple[str, ...]:
    """A person's name without its titles, and without "Jr" and its like."""
    while len(words) > 1 and words[0] in english.TITLES:
        words = words[1:]
    return words[:-1] if len(words) > 2 and words[-1] in _GENERATIONS else words


def guess_kind(text: str, start: int, end: int, words: tuple[str, ...]) -> Kind:
    """The kind of thing that an English name stands for, where its words or those before it show that."""
    if len(words) > 1 and words[-1] in english.BUSINESS_WORDS:
        return Kind.ORGANISATION
    if english.follows_place_cue(text, start) and english.next_word(text, end) not in ("'", "’"):
        return Kind.PLACE
    before = english.previous_word(text, start)
    if before in english.ARTICLES or not _could_be_personal(text[start:end]):
        return Kind.UNKNOWN
    if len(words) > 1 or before in english.TITLES:
        return Kind.PERSON
    return Kind.UNKNOWN


@lru_cache(maxsize=2**14)
def _could_be_personal(name: str) -> bool:
    words = split_name(name)
    if not 0 < len(words) <= _MAX_PERSONAL_WORDS or not _NOT_PERSONAL.isdisjoint(words):
        return False
    if not all(map(_PERSONAL_WORD.fullmatch, words)) or any(map(str.isdigit, name)):
        return False
    written = _NAME_WORD.findall(name.replace(" - ", "-"))
    is_acronym = any(len(word) > 1 and word.isupper() and word.lower() not in _GENERATIONS for word in written)
    return not is_acronym and all(word[0].isupper() or word.partition("-")[0] in PARTICLES for word in written)


def gender_of_name(text: str, start: int, words: tuple[str, ...]) -> Gender | None:
    """The gender that a person's title or given name shows."""
    for word in (english.previous_word(text, start), *words[:-1][:1]):
        if word in english.GENDERED_TITLES:
            return english.GENDERED_TITLES[word]
    own_words = personal_words(words)
    return english.GIVEN_NAMES.get(own_words[0]) if len(own_words) > 1 else None
