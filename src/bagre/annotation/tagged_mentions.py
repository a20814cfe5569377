"""The steps that give documents the mentions which a tagger finds, and the entities of those."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np

from ..data_scripts.document import AMBIGUOUS, Document, Entity, GivenMention
from ..modeling.names import Span
from .batch import SEPARATOR
from .english import ARTICLES, PREPOSITIONS
from .entity_types import Kind, kind_of_type
from .gazetteer import Gazetteer
from .linking import LinkingBatch
from .mentions import link_mentions, without_given_mentions
from .name_shapes import is_inside_longer_name
from .naming import NameRank
from .sentences import fit_sentences
from .tagging import Tagger
from .values import find_values

_MIN_REPEATED = 3  # characters; a shorter name is too often another word

_Tagged = tuple[Span, str]


def tag_mentions(
    documents: Sequence[Document], tagger: Tagger, gazetteer: Gazetteer, language: str, kinds: Collection[Kind] = ()
) -> None:
    """Set the mentions and the entities of each document that brings none to those that the tagger finds.

    Args:
        kinds: Those that the model has types for. If dates or numbers are among them, patterns find those too.
    """
    documents = without_given_mentions(documents)
    fit_sentences(documents)  # so that the tagger meets no endless sentence
    spans = [(number, *span) for number, document in enumerate(documents) for span in pairwise(document.sentence_edges)]
    sentences = [documents[number].text[start:end].replace(SEPARATOR, " ") for number, start, end in spans]
    found: dict[int, list[_Tagged]] = defaultdict(list)
    for row, span, tag in tagger(sentences):
        if language == "en" and _is_fragment(sentences[row][slice(*span)]):
            continue
        if found[row] and _is_double_name(sentences[row], found[row][-1], (span, tag)):
            (start, _), _ = found[row].pop()
            found[row].append(((start, span[1]), tag))
        else:
            found[row].append((span, tag))

    tagged: list[list[GivenMention]] = [[] for _ in documents]
    for row, (number, offset, _) in enumerate(spans):
        taken = [span for span, _ in found[row]]
        for (start, end), tag in find_values(sentences[row], kinds, language):
            if all(end <= other_start or other_end <= start for other_start, other_end in taken):
                found[row].append(((start, end), tag))
        tagged[number] += [GivenMention(offset + start, offset + end, type=tag) for (start, end), tag in found[row]]
    link_mentions(documents, tagged, gazetteer, language)
    for document, mentions in zip(documents, tagged, strict=True):
        document.tags = {mention.start: mention.type for mention in mentions if mention.type}


def _is_fragment(words: str) -> bool:
    """Whether the tagger has marked no more than an article or a preposition of some title."""
    return not words.isupper() and words.lower() in ARTICLES | PREPOSITIONS


def _is_double_name(sentence: str, first: _Tagged, second: _Tagged) -> bool:
    """Whether the tagger has cut one person at a hyphen. "Michelson-Morley", with no given name, is two people."""
    ((start, gap_start), tag), ((gap_end, end), second_tag) = first, second
    is_person = tag == second_tag and kind_of_type(tag) == Kind.PERSON
    has_one_full_name = (" " in sentence[start:gap_start]) != (" " in sentence[gap_end:end])
    return is_person and sentence[gap_start:gap_end] == "-" and has_one_full_name


def repeat_tagged_names(documents: Sequence[Document], gazetteer: Gazetteer, language: str) -> None:
    """Make a mention of each name that the tagger missed, but found elsewhere in the same document."""
    batch = LinkingBatch(documents, gazetteer, language)
    text = batch.text
    keys = {}
    for start, end, key in zip(*(column.tolist() for column in batch.mentions), strict=True):
        if end - start >= _MIN_REPEATED and not text[start].isdigit():
            keys[batch.whole_span(start), text[start:end]] = key
    if not keys:
        return
    repeats, _ = Gazetteer([(name, name, None) for _, name in keys]).find(text)
    repeats = repeats.take(batch.rows_overlapping(repeats.starts, repeats.ends) < 0)
    for start, end in zip(repeats.starts.tolist(), repeats.ends.tolist(), strict=True):
        key = keys.get((batch.whole_span(start), text[start:end]))
        if key is not None and not is_inside_longer_name(text, start, end):
            batch.link(start, end, key)
    batch.save()


def join_spellings(documents: Sequence[Document], gazetteer: Gazetteer, language: str) -> None:
    """Make one entity of a document's tagged names that differ only in letter case, full stops or a leading "The"."""
    batch = LinkingBatch(documents, gazetteer, language)
    names = batch.read_mentions(np.arange(len(batch.mentions.keys)))
    key_of_spelling: dict[tuple[Span, str], int] = {}
    # A listed name goes first, and then one that is not all in capitals, as those in a heading are.
    for name in sorted(names, key=lambda name: (name.is_open, batch.text[name.start : name.end].isupper())):
        if name.key is None or name.row is None or name.kind in (Kind.TIME, Kind.NUMBER):
            continue
        words = name.words[1:] if name.words[:1] == ("the",) else name.words
        key = key_of_spelling.setdefault((batch.whole_span(name.start), "".join(words)), name.key)
        if name.is_open:
            batch.relink(name.row, key)
    batch.save()


def describe_tagged_entities(documents: Sequence[Document], gazetteer: Gazetteer, also_listed: bool) -> None:
    """Keep the entities that still have a mention after linking, each with the tag that most of its mentions have.

    Args:
        also_listed: Describe a listed entity too, without naming it. That gives it a type if it has none, and otherwise
            shows which of the list's types the tag stands for.
    """
    documents = without_given_mentions(documents)
    unlisted = {entity.key: entity for document in documents for entity in document.entities}
    for document in documents:
        votes: dict[int, Counter[str]] = defaultdict(Counter)
        starts, ends, keys = (column.tolist() for column in document.mentions)
        for start, end, key in zip(starts, ends, keys, strict=True):
            tag = (document.tags or {}).get(start)
            if tag and key != AMBIGUOUS:
                votes[key][tag] += end - start  # a full name is tagged more surely than a short one
        entities: list[Entity] = []
        for key, tags in votes.items():
            entity = unlisted.get(key)
            if entity is None and also_listed:
                entity = _without_name(gazetteer.look_up(key))
            if entity:
                entities.append(entity._replace(type=tags.most_common(1)[0][0]))
        document.entities = tuple(entities)


def _without_name(listed: Entity | None) -> Entity | None:
    return listed and listed._replace(name_rank=NameRank.ID)
