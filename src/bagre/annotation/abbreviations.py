"""The steps that link abbreviations to what they stand for.

Definitions are recognised as by Schwartz and Hearst (2003), "A simple algorithm for identifying abbreviation
definitions in biomedical text".
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..data_scripts.document import AMBIGUOUS, Document
from ..modeling.names import Span, fold_name, fold_text, is_whole_words
from . import english
from .batch import SEPARATOR
from .entity_types import Kind
from .gazetteer import Gazetteer
from .linking import LinkingBatch, Name
from .lookalikes import is_a_remark, means_something_else
from .name_shapes import guess_kind, split_name

_REACH = 100_000  # characters on either side of a definition, within which it holds
_MAX_SHORT = 10  # characters
_MAX_LONG = 150
# What a bracket holds, up to a comma or a semicolon, and without the quotes that contracts put around a short name.
_BRACKET = re.compile(
    rf"""\( ?(?:the |or |hereafter )?["“]? ?((?:[^(),;"“”\0]|,(?! )){{2,{_MAX_LONG}}}+)(?:["”] ?)?[);,]"""
)


class _Definition(NamedTuple):
    offset: int
    key: int
    long_form: Name


def link_abbreviations(documents: Sequence[Document], gazetteer: Gazetteer, language: str) -> None:
    """Where a document writes "long form (LF)" or "LF (long form)" and one of them is a mention, link the other.

    Every other use of the abbreviation in the document is linked too, unless it reads as a place or a post.
    """
    batch = LinkingBatch(documents, gazetteer, language)
    definitions: dict[tuple[Span, str], list[_Definition]] = defaultdict(list)
    for short, long in _find_definitions(batch):
        long_form = _read_name(batch, long)
        if is_a_remark(batch.text, short, long_form, _stated_kind(batch, short)):
            continue
        key = _link_definition(batch, short, long)
        if key is not None:
            definition = _Definition(short[0], key, long_form)
            definitions[batch.whole_span(short[0]), batch.text[slice(*short)]].append(definition)

    for ((whole_start, whole_end), abbreviation), found in definitions.items():
        start = max(whole_start, found[0].offset - _REACH)
        for definition, following in zip(found, [*found[1:], None], strict=True):
            end = min(following.offset if following else whole_end, definition.offset + _REACH)
            _link_uses(batch, abbreviation, (start, end), definition)
            start = following.offset if following else end
    batch.save()


def link_acronyms(documents: Sequence[Document], gazetteer: Gazetteer, language: str) -> None:
    """Link a tagged acronym that is not listed to the one name in its document that has those initials."""
    batch = LinkingBatch(documents, gazetteer, language)
    wholes = batch.wholes_at(batch.mentions.starts).tolist()
    names = batch.read_mentions(np.arange(len(wholes)))
    by_initials = defaultdict(set)
    for whole, name in zip(wholes, names, strict=True):
        words = [word for word in name.words if word not in english.OPENERS]
        if len(words) > 1 and min(map(len, words)) > 1:
            by_initials[whole, "".join(word[0] for word in words), name.kind].add(name.key)
    for row, (whole, name) in enumerate(zip(wholes, names, strict=True)):
        keys = by_initials.get((whole, "".join(name.words), name.kind), set())
        key = next(iter(keys)) if len(keys) == 1 else None
        if key is not None and name.is_open and batch.text[name.start : name.end].isupper():
            batch.relink(row, key)
    batch.save()


def start_of_long_form(abbreviation: str, text: str) -> int | None:
    """Where the shortest end of `text` starts that has the abbreviation's letters in order, the first opening a word.

    >>> start_of_long_form("ARF", "with acute renal failure"), start_of_long_form("ARF", "renal failure")
    (5, None)
    """
    first, *others = list(fold_text("".join(filter(str.isalnum, abbreviation)), ignore_case=True))
    text = fold_text(text, ignore_case=True)
    place = len(text)
    for letter in reversed(others):
        place = text.rfind(letter, 0, place)
        if place < 0:
            return None
    place = text.rfind(first, 0, place)
    while place > 0 and text[place - 1].isalnum():
        place = text.rfind(first, 0, place)
    return None if place < 0 else place


def _is_abbreviation(words: str) -> bool:
    if not 2 <= len(words) <= _MAX_SHORT or words.count(" ") > 1 or not words[0].isalnum():
        return False
    is_common_word = words.istitle() and words.lower() in english.OPENERS  # "As" for arsenic
    return words != words.lower() and not is_common_word and sum(map(str.isalnum, words)) > 1


def _find_definitions(batch: LinkingBatch) -> Iterator[tuple[Span, Span]]:
    """The spans of the abbreviation and of the long form, where a mention lies in a bracket or just before it."""
    text = batch.text
    for bracket in _BRACKET.finditer(text):
        inside = bracket[1].rstrip()
        inside_span = bracket.start(1), bracket.start(1) + len(inside)
        end = bracket.start()
        if text[end - 1 : end].isspace():
            end -= 1
        row_before = batch.row_overlapping(end - 1, end)
        if row_before is None and batch.row_overlapping(*inside_span) is None:
            continue
        before = text[max(end - _MAX_LONG, 0) : end].rpartition(SEPARATOR)[2]
        if _is_abbreviation(inside):
            start = _start_of_definition(batch, inside, before, end, row_before)
            if start is not None:
                yield inside_span, (start, end)
                continue
        last_word = before.rpartition(" ")[2].rpartition("\n")[2]
        if not last_word[1:].islower() and _is_abbreviation(last_word) and _spells_out(last_word, inside):
            yield (end - len(last_word), end), inside_span


def _start_of_definition(batch: LinkingBatch, abbreviation: str, before: str, end: int, row: int | None) -> int | None:
    """Where the long form that ends at `end` starts. It is the mention there, if that has the letters."""
    if row is not None and batch.mentions.ends[row] == end:
        start = int(batch.mentions.starts[row])
        mention = batch.text[start:end]
        # In "infection with hepatitis C virus (HCV)", the letters stand for a part of the mention only.
        first_word = mention.lower().removeprefix("the ").partition(" ")[0]
        is_whole = abbreviation[0].lower() in (part[:1] for part in first_word.split("-"))
        if is_whole and _spells_out(abbreviation, mention):
            return start
    place = start_of_long_form(abbreviation, before)
    if place is None or not _spells_out(abbreviation, before[place:]):
        return None
    return end - len(before) + place


def _spells_out(abbreviation: str, long_form: str) -> bool:
    words = long_form.split()
    most_words = min(len(abbreviation) + 5, 2 * len(abbreviation))
    if len(long_form) <= len(abbreviation) + 1 or len(words) > most_words:
        return False
    # A plain word, as in "Portland (Poland)", counts only as the start of the long form or as one of its words.
    is_plain_word = len(abbreviation) > 3 and abbreviation[1:].islower() and abbreviation.isalpha()
    if is_plain_word and not long_form.lower().removeprefix("the ").startswith(abbreviation.lower()):
        return False
    return start_of_long_form(abbreviation, long_form) is not None


def _read_name(batch: LinkingBatch, span: Span) -> Name:
    """The mention with just this span, or else the words there."""
    row = batch.row_overlapping(*span)
    if _key_of_exact_mention(batch, row, span) is not None:
        return batch.read_mentions(np.array([row]))[0]
    words = split_name(batch.text[slice(*span)])
    return Name(*span, words, kind=guess_kind(batch.text, *span, words))


def _stated_kind(batch: LinkingBatch, span: Span) -> Kind:
    name = _read_name(batch, span)
    return name.kind if name.type else Kind.UNKNOWN


def _link_definition(batch: LinkingBatch, short: Span, long: Span) -> int | None:
    """Make the long form a mention of the entity that the two stand for, and return its key."""
    short_row, long_row = batch.row_overlapping(*short), batch.row_overlapping(*long)
    long_key = _key_of_exact_mention(batch, long_row, long)
    short_key = _key_of_exact_mention(batch, short_row, short)
    is_short_listed = short_row is not None and short_key is not None and not batch.is_unlisted[short_row]
    if short_key is not None and long_row is None:
        batch.link(*long, short_key)
        return short_key
    if long_row is None or long_key is None:
        return None
    if short_key is None or short_key == long_key or not is_short_listed:
        return long_key
    if batch.is_unlisted[long_row]:
        (long_form,) = batch.read_mentions(np.array([long_row]))
        batch.move(long_form, short_key)
        return short_key
    # The definition outranks another entity's alias. An entity that the list calls by the abbreviation itself stays.
    other = batch.gazetteer.look_up(short_key)
    return None if other and fold_name(other.name) == fold_name(batch.text[slice(*short)]) else long_key


def _key_of_exact_mention(batch: LinkingBatch, row: int | None, span: Span) -> int | None:
    if row is None or (batch.mentions.starts[row], batch.mentions.ends[row]) != span:
        return None
    key = int(batch.mentions.keys[row])
    return None if key == AMBIGUOUS else key


def _link_uses(batch: LinkingBatch, abbreviation: str, stretch: Span, definition: _Definition) -> None:
    """Link the abbreviation, in the singular or the plural, wherever it is not part of a longer mention."""
    text = batch.text
    singular = abbreviation[:-1] if abbreviation[-1] == "s" and abbreviation[:-1].isupper() else abbreviation
    start = text.find(singular, *stretch)
    while start >= 0:
        end = start + len(singular)
        if text[end : end + 1] == "s" and singular[-1].isupper():
            end += 1
        row = batch.row_overlapping(start, end)
        is_free = row is None and is_whole_words(text, (start, end))
        is_mention = row is not None and (batch.mentions.starts[row], batch.mentions.ends[row]) == (start, end)
        if (is_free or is_mention) and not means_something_else(text, (start, end), definition.long_form):
            if row is None:
                batch.link(start, end, definition.key)
            else:
                batch.relink(row, definition.key)
        start = text.find(singular, end, stretch[1])
