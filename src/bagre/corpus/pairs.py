"""Candidate pairs: from annotated documents to the store's tables of sentences and of the pairs in them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from ..annotation.batch import DocumentBatch
from ..annotation.gazetteer import entity_keys
from ..data_scripts.document import AMBIGUOUS, Document, Entity, Mentions
from ..data_scripts.sentences import MAX_MENTIONS
from ..modeling.segments import offsets_within
from .store.schema import DESCRIPTIONS, LINKS, NESTED_LINKS, SENTENCES, ScannedPart

AMBIGUOUS_NAMES_SHOWN = 5


@dataclass
class PartCounts:
    """What one part of a corpus adds to the funnel, and its most frequent names that are ambiguous or unlisted."""

    funnel: dict[str, int]
    ambiguous_names: dict[str, int] = field(default_factory=dict)
    unlisted_names: dict[str, int] = field(default_factory=dict)


def tabulate_pairs(
    documents: Sequence[Document], first_row: int, seed: int, pairs_sentences: bool = True
) -> tuple[ScannedPart, PartCounts]:
    """The tables and the counts of one part of a corpus.

    Args:
        documents: Annotated ones.
        first_row: The number of this part's first row. Those of later parts are higher.
        seed: Decides the pairs' draws.
        pairs_sentences: If false, the tables of sentences and of their pairs stay empty.
    """
    batch = DocumentBatch(documents)
    starts, ends = batch.sentence_spans()
    mentions = _in_sentences(batch.gather_mentions(), starts, ends)
    ambiguous = mentions.take(mentions.keys == AMBIGUOUS)
    mentions = mentions.take(mentions.keys != AMBIGUOUS)

    funnel = {
        "documents": sum(not document.start for document in documents),
        "sentences": len(starts),
        "sentences_cut": sum(document.sentences_cut for document in documents),
        "mentions": len(mentions.keys),
        "ambiguous_mentions": len(ambiguous.keys),
    }
    sentences, links, nested_links = SENTENCES.empty_table(), LINKS.empty_table(), NESTED_LINKS.empty_table()
    if pairs_sentences:
        sentences, links = _tabulate_links(batch, mentions, starts, ends, first_row, seed)
        nested_links = _nested_link_table(mentions, batch.gather_mentions("nested_rows"), starts)
        funnel["sentences_with_a_pair"] = len(sentences)
    part = ScannedPart(sentences, links, nested_links, _description_table(documents, first_row))
    names = Counter(batch.text[start:end] for start, end in zip(ambiguous.starts, ambiguous.ends, strict=True))
    return part, PartCounts(funnel, dict(names.most_common(AMBIGUOUS_NAMES_SHOWN)))


def _tabulate_links(
    batch: DocumentBatch, mentions: Mentions, starts: np.ndarray, ends: np.ndarray, first_row: int, seed: int
) -> tuple[pa.Table, pa.Table]:
    """The table of the sentences that have a pair, among those from `starts` to `ends`, and the table of the pairs."""
    sentence_of = np.searchsorted(starts, mentions.starts, "right") - 1
    low, high = closest_pairs(sentence_of, mentions)
    linked, rows = np.unique(sentence_of[low], return_inverse=True)
    texts, text_starts = _stripped_sentences(batch, starts[linked], ends[linked])
    sentences = _sentence_table(batch, texts, text_starts, first_row)

    links = {"sentence": first_row + rows, "text_key": entity_keys(texts)[rows]}
    sizes = np.fromiter(map(len, texts), np.int64)[rows]
    for side, chosen in (("low", mentions.take(low)), ("high", mentions.take(high))):
        links[side] = chosen.keys
        # A given mention may hold some of the white space that its sentence has lost.
        links[f"{side}_start"] = (chosen.starts - text_starts[rows]).clip(0, sizes - 1)
        links[f"{side}_end"] = (chosen.ends - text_starts[rows]).clip(1, sizes)
    links["draw"] = pair_draws(links["low"], links["high"], seed)
    return sentences, pa.table(links, LINKS)


def closest_pairs(sentence_of: np.ndarray, mentions: Mentions) -> tuple[np.ndarray, np.ndarray]:
    """For every two entities in a sentence, the rows of their two closest mentions, the lower key's first.

    Args:
        sentence_of: The number of each mention's sentence.
    """
    left, right = _mentions_that_share_a_sentence(sentence_of)
    is_pair = mentions.keys[left] != mentions.keys[right]
    left, right = left[is_pair], right[is_pair]

    is_left_lower = mentions.keys[left] < mentions.keys[right]
    low = np.where(is_left_lower, left, right)
    high = np.where(is_left_lower, right, left)
    # One number for each pair in each sentence, since sorting by several columns is slow.
    _, entities = np.unique(mentions.keys, return_inverse=True)
    _, members = np.unique(sentence_of * len(entities) + entities, return_inverse=True)
    groups = members[low] * len(members) + members[high]
    distances = mentions.starts[right] - mentions.ends[left]
    order = np.lexsort((distances, groups))
    is_closest = np.diff(groups[order], prepend=-1) != 0
    return low[order[is_closest]], high[order[is_closest]]


def _mentions_that_share_a_sentence(sentence_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of every two mentions in a sentence, the earlier one's first."""
    rows = np.arange(len(sentence_of))
    later_mentions = np.bincount(sentence_of).cumsum()[sentence_of] - rows - 1
    later_mentions = np.minimum(later_mentions, MAX_MENTIONS)  # only mentions that overlap can be more
    left = np.repeat(rows, later_mentions)
    return left, left + 1 + offsets_within(later_mentions)


def pair_draws(low: np.ndarray, high: np.ndarray, seed: int) -> np.ndarray:
    """A number in [0, 1) for each pair, that depends only on the seed and the two keys. The mixing is SplitMix64's."""
    bits = low + high + np.uint64(seed * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return (bits >> np.uint64(11)) / 2**53


def _in_sentences(mentions: Mentions, starts: np.ndarray, ends: np.ndarray) -> Mentions:
    """Leave out the mentions that a blank document brings, since it has no sentence."""
    reach = np.concatenate([[0], ends])[np.searchsorted(starts, mentions.starts, "right")]
    return mentions.take(mentions.starts < reach)


def _stripped_sentences(batch: DocumentBatch, starts: np.ndarray, ends: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The sentences without the white space around them, and where each then starts."""
    text = batch.text
    opened = [text[start:end].lstrip() for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    return list(map(str.rstrip, opened)), ends - np.fromiter(map(len, opened), np.int64)


def _sentence_table(batch: DocumentBatch, texts: list[str], starts: np.ndarray, first_row: int) -> pa.Table:
    numbers = batch.document_at(starts)
    documents = [batch.documents[number] for number in numbers.tolist()]
    piece_starts = np.array([document.start for document in documents], np.int64)
    columns = {
        "sentence": first_row + np.arange(len(texts)),
        "document": [document.id for document in documents],
        "page": [document.page for document in documents],
        "start": starts - batch.offsets[numbers] + piece_starts,
        "text": texts,
    }
    return pa.table(columns, SENTENCES)


def _nested_link_table(mentions: Mentions, nested: Mentions, starts: np.ndarray) -> pa.Table:
    """The pairs that the nested names would be in, if they were mentions."""
    if not len(nested.keys):
        return NESTED_LINKS.empty_table()
    offsets = np.concatenate([mentions.starts, nested.starts])
    order = np.argsort(offsets, kind="stable")
    keys = np.concatenate([mentions.keys, nested.keys])[order]
    is_nested = order >= len(mentions.keys)
    left, right = _mentions_that_share_a_sentence(np.searchsorted(starts, offsets[order], "right"))
    is_lost = is_nested[left] | is_nested[right]
    pairs = keys[left[is_lost]], keys[right[is_lost]]
    return pa.table([np.minimum(*pairs), np.maximum(*pairs)], NESTED_LINKS)


def _description_table(documents: Sequence[Document], first_row: int) -> pa.Table:
    entities = [entity for document in documents for entity in document.entities]
    columns = {name: [entity[column] for entity in entities] for column, name in enumerate(Entity._fields)}
    columns["document"] = [document.id for document in documents for _ in document.entities]
    columns["is_tagged"] = [document.tags is not None for document in documents for _ in document.entities]
    return pa.table({**columns, "place": first_row + np.arange(len(entities))}, DESCRIPTIONS)
