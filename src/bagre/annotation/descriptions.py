"""Linking "the company" or "the city" to the one thing of that sort which an English text has just named."""

import re
from collections import defaultdict
from collections.abc import Hashable

from . import english
from .discourse import Discourse
from .entity_types import Kind, type_noun
from .linking import Name
from .usage import BUSINESSES, COMPANIES, KIND_OF_NOUN, TOWNS, read_introduction

# The nouns that may describe a thing which was introduced by another.
_ALSO_DESCRIBES = dict.fromkeys(COMPANIES, BUSINESSES) | dict.fromkeys(TOWNS, TOWNS)
_ALSO_DESCRIBES |= {"school": english.word_set("academy college"), "book": english.word_set("novel")}

_NOUN = "|".join(sorted(KIND_OF_NOUN))
DESCRIPTION = re.compile(rf"[Tt](?<!\w.)h(?:e|is) ({_NOUN})\b")
_INDEFINITE = re.compile(rf"\b(?:[Aa]n?|[Aa]nother|own|new) (?:[\w-]+ ){{0,2}}?({_NOUN})\b")
_REACH = 1000  # characters from the last mention


def link_descriptions(discourse: Discourse) -> None:
    """Link each description that only one thing fits, by its name, its type or the words that introduced it."""
    text = discourse.text
    nouns: dict[Hashable, set[str]] = defaultdict(set)
    introduced_until: dict[int, int] = {}
    read_until = discourse.start
    for match in DESCRIPTION.finditer(text, discourse.start, discourse.end):
        if not _stands_alone(discourse, match):
            continue
        for name in discourse.names_between(read_until, match.start()):
            own_nouns, introduced_until[name.start] = _describing_nouns(text, name)
            nouns[name.identity] |= own_nouns
        read_until = match.start()
        antecedent = _find_antecedent(discourse, match, nouns)
        if antecedent is None:
            continue
        since = introduced_until.get(antecedent.start, antecedent.end)
        fitting = _ALSO_DESCRIBES.get(match[1], {match[1]})
        if not any(other[1] in {match[1], *fitting} for other in _INDEFINITE.finditer(text, since, match.start())):
            discourse.link(*match.span(), antecedent)


def _stands_alone(discourse: Discourse, match: re.Match[str]) -> bool:
    """Whether these words are the whole phrase, as they are not in "the city of Bonn" or "the company that she led"."""
    following = english.next_word(discourse.text, match.end())
    if following in ("of", '"', "“", ":") or not english.ends_noun_phrase(discourse.text, match.end()):
        return False
    if following in ("called", "named") or discourse.is_in_a_name(*match.span()):
        return False
    # In "the company, Acme," and "Acme is the company for" the name is at hand.
    is_before_name = following == "," and discourse.names_between(match.end(), match.end() + len(" , X"))
    is_subject = match[0][0] == "T"
    if is_before_name and (is_subject or is_before_name[0].kind == KIND_OF_NOUN[match[1]]):
        return False
    return english.previous_word(discourse.text, match.start()) not in ("is", "was")


def _describing_nouns(text: str, name: Name) -> tuple[set[str], int]:
    """The nouns that say what a name stands for, and where the words that introduce it end."""
    if name.kind == Kind.PERSON and name.type:
        return set(), name.end
    words = [type_noun(name.type), *name.words[-1:], english.previous_word(text, name.start)]
    if name.words[1:2] == ("of",) or name.words[:1] in (("lake",), ("river",)):  # University of Paris
        words.append(name.words[0])
    if words[-1] == "of" and english.previous_word(text, name.start - len("of ")) in ("city", "town", "village"):
        words.append(english.previous_word(text, name.start - len("of ")))
    if len(name.words) > 1 and name.words[-1] in english.LEGAL_FORMS:
        words.append("company")

    introducing_nouns, end = read_introduction(text, name.end, KIND_OF_NOUN)
    return {word for word in words if word in KIND_OF_NOUN}.union(introducing_nouns), end


def _find_antecedent(discourse: Discourse, match: re.Match[str], nouns: dict[Hashable, set[str]]) -> Name | None:
    noun, kind = match[1], KIND_OF_NOUN[match[1]]
    previous_sentence = discourse.sentence_starts[max(discourse.sentence_at(match.start()) - 1, 0)]
    last_uses = {name.identity: name for name in discourse.names_between(match.start() - _REACH, match.start())}
    called_so, alike, unexplained = [], [], []
    for identity, name in last_uses.items():
        if noun in nouns[identity]:
            called_so.append(name)
        elif not nouns[identity].isdisjoint(_ALSO_DESCRIBES.get(noun, ())):
            alike.append(name)
        elif not nouns[identity] and name.start >= previous_sentence and _could_be(name, kind):
            unexplained.append(name)

    recent = [name for name in called_so + alike if name.start >= previous_sentence]
    # "Acme bought it. The company" may mean Acme, whatever was called a company before.
    subjects = [name for name in unexplained if discourse.words_before(name.start) in ("", "The")]
    if len(called_so) == 1 and not subjects and recent in ([], called_so):
        return called_so[0]
    if len(called_so + alike) == 1 and not unexplained:
        return (called_so + alike)[0]
    if len(recent + unexplained) != 1:
        return None
    if recent:
        return recent[0]
    is_general = noun in COMPANIES | TOWNS | {"organisation", "organization"}
    is_told_by_kind = is_general and unexplained[0].kind == kind and not called_so + alike
    return unexplained[0] if is_told_by_kind and _could_be_named_so(unexplained[0], kind) else None


def _could_be(name: Name, kind: Kind) -> bool:
    if name.kind == Kind.UNKNOWN:
        return True
    is_country = " ".join(name.words) in english.COUNTRIES or type_noun(name.type) in ("country", "state")
    return name.kind == kind and not is_country


def _could_be_named_so(name: Name, kind: Kind) -> bool:
    """Whether no word shows that a place is no town, as in "United States", or that an organisation is no company."""
    allowed = english.BUSINESS_WORDS if kind == Kind.ORGANISATION else {"new", "san", "los", "las", "saint", "st"}
    return english.THING_WORDS.intersection(name.words).issubset(allowed)
