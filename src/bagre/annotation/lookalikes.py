"""Telling an abbreviation from the places and titles that have the same letters."""

import re

from ..modeling.names import Span
from . import english
from .entity_types import Kind
from .linking import Name
from .name_shapes import split_name
from .places import COUNTRY_CODES, REGION_CODES, is_known_place
from .usage import casts_doubt, is_before_a_region, stated_kinds

# Posts, degrees and honours, as they follow a person's name.
_POSTS = english.word_set("""
    ba bsc cao cbe cco cdo ceo cfa cfo cio cmo coo cpa cpo cro cso cto dds dphil esq evp frs gm gp jd kbe kc llb llm ma
    mba mbe md mep mla mp mph msc msp obe pa phd pi pm qc rn svp vp
""")
_PARTIES = english.word_set("con dem gop ind lab lib rep")
_NAMED_KINDS = (Kind.PERSON, Kind.ORGANISATION)
_WORD_AND_COMMA = re.compile(r"\b(\w+)\.? ?,\s+$")
_CAPITAL_AFTER_COMMA = re.compile(r" ?,\s+[A-Z]")
_POSTCODE = re.compile(r" \d{4,5}\b")


def is_a_remark(text: str, short: Span, long: Name, short_kind: Kind) -> bool:
    """Whether a seeming abbreviation only says where or what a thing is, as in "Oxford University (Oxford, UK)".

    Args:
        short: The seeming abbreviation.
        short_kind: What the list or the tagger takes that for.
    """
    written = text[slice(*short)]
    words = split_name(written)
    is_word = written.istitle() and not written.isupper()
    if is_word and short_kind == Kind.PLACE:
        return True
    if text[short[0] - 1] in '"“':  # a contract's own term
        return False
    if set(words).issubset(long.words):  # a short name at most, which has stricter rules
        return True
    if is_word and (is_known_place(words) or _CAPITAL_AFTER_COMMA.match(text, short[1])):
        return True
    if long.kind not in _NAMED_KINDS or _is_place(long):
        return False
    if written in COUNTRY_CODES or (written in REGION_CODES and is_before_a_region(text, short[1])):
        return True
    is_post_itself = long.words[-1] in english.ROLES or long.words[0] in english.TITLES
    return long.kind == Kind.PERSON and not is_post_itself and "".join(words) in _POSTS | _PARTIES


def means_something_else(text: str, use: Span, long: Name) -> bool:
    """Whether a use of a defined abbreviation is rather a place or a post, as the CA of "San Diego, CA" is."""
    if _is_place(long):
        return False
    start, end = use
    written = text[start:end]
    if (written in REGION_CODES or written.lower() in _POSTS) and _follows_a_name_and_comma(text, start):
        return True
    if written in REGION_CODES and _POSTCODE.match(text, end):
        return True
    before = english.previous_word(text, start)
    if written in COUNTRY_CODES and before == "the":
        return True
    if long.kind == Kind.PERSON and long.type and (before in english.ARTICLES or english.next_word(text, end) == "of"):
        return True
    # "In MS" and "in NLP" speak of no place, and without a type any capitalised phrase passes for a person.
    is_named = long.kind == Kind.ORGANISATION or (long.kind == Kind.PERSON and long.type is not None)
    if is_named and (written in REGION_CODES or written.istitle()):
        kinds = stated_kinds(text, start, end)
        return casts_doubt(text, start, end, long.kind) or (bool(kinds) and long.kind not in kinds)
    return False


def _is_place(name: Name) -> bool:
    # Without a type, the kind of "in multiple sclerosis" is a guess from the word before it.
    return (name.kind == Kind.PLACE and name.type is not None) or is_known_place(name.words)


def _follows_a_name_and_comma(text: str, start: int) -> bool:
    before = _WORD_AND_COMMA.search(text, max(start - 30, 0), start)
    if before is None or not before[1][0].isupper() or before[1].isupper():
        return False
    return before[1].lower() not in english.OPENERS and not before[1].endswith(("ingly", "ally", "antly", "ently"))
