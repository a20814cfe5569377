"""A text with any number of mentions as overlapping windows of tokens, and the pairs of entities in each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .tokenization import SentenceTokenizer

MAX_MENTIONS = 128  # in a window, whose pairs of mentions all cost time and memory
_OVERLAP = 0.25  # of a window, which the next one reads again


@dataclass
class MarkedText:
    """A text and its mentions. An *entity* is a number, from 0, that the mentions of one thing share."""

    text: str
    sentence_starts: np.ndarray  # [sentences], the first at 0
    spans: np.ndarray  # [mentions, 2], in characters, in the order of the text
    entities: np.ndarray  # [mentions]
    types: Sequence[str]  # of each entity; "" for none
    is_anaphor: np.ndarray | None = None  # [mentions], true for a pronoun or a description; None where all are names


@dataclass
class Window:
    """A stretch of a text that the encoder reads at once."""

    ids: np.ndarray  # [tokens]
    mentions: np.ndarray  # [mentions], their rows in the text's
    spans: np.ndarray  # [mentions, 2], in tokens
    entities: np.ndarray  # [mentions]
    sentences: np.ndarray  # [mentions]
    is_anaphor: np.ndarray  # [mentions]
    types: Sequence[str]  # of each of the text's entities

    def select(self, rows: np.ndarray) -> "Window":
        """The same tokens, with only the mentions that `rows` picks."""
        return Window(
            ids=self.ids,
            mentions=self.mentions[rows],
            spans=self.spans[rows],
            entities=self.entities[rows],
            sentences=self.sentences[rows],
            is_anaphor=self.is_anaphor[rows],
            types=self.types,
        )


@dataclass
class WindowPairs:
    """The ordered pairs of entities to score in a window. Each is a bag of all the pairs of their mentions."""

    window: Window
    entity_pairs: np.ndarray  # [pairs, 2]
    sizes: np.ndarray  # [pairs]
    mention_pairs: np.ndarray  # [sum of sizes, 2], rows of the window's mentions, pair after pair


def cut_windows(marked: MarkedText, tokenizer: SentenceTokenizer, with_anaphors: bool = True) -> list[Window]:
    """The windows that mention two entities or more. They start and end with a sentence where they can."""
    is_anaphor = np.zeros(len(marked.spans), dtype=bool) if marked.is_anaphor is None else marked.is_anaphor
    mentions = np.arange(len(marked.spans)) if with_anaphors else np.flatnonzero(~is_anaphor)
    character_spans = marked.spans[mentions]
    cuts = np.unique(np.concatenate([[0, len(marked.text)], marked.sentence_starts, character_spans.ravel()]))
    ids, token_offsets = tokenizer.tokenize_stretches(marked.text, list(pairwise(cuts.tolist())))
    spans = token_offsets[np.searchsorted(cuts, character_spans)]
    sentence_tokens = token_offsets[np.searchsorted(cuts, marked.sentence_starts)]
    sentences = np.searchsorted(marked.sentence_starts, character_spans[:, 0], side="right") - 1

    windows = []
    mention_starts = np.ascontiguousarray(spans[:, 0])
    for start, end in _window_edges(len(ids), mention_starts, sentence_tokens, tokenizer.room):
        first, stop = np.searchsorted(mention_starts, [start, end])
        rows = slice(first, min(stop, first + MAX_MENTIONS))
        entities = marked.entities[mentions[rows]]
        if len(set(entities.tolist())) < 2:
            continue
        window = Window(
            ids=ids[start:end],
            mentions=mentions[rows],
            spans=np.minimum(spans[rows], end) - start,
            entities=entities,
            sentences=sentences[rows],
            is_anaphor=is_anaphor[mentions[rows]],
            types=marked.types,
        )
        windows.append(window)
    return windows


def _window_edges(
    token_count: int, mention_starts: np.ndarray, sentence_starts: np.ndarray, room: int
) -> list[tuple[int, int]]:
    edges: list[tuple[int, int]] = []
    start = 0
    while True:
        end = start + room
        one_too_many = np.searchsorted(mention_starts, start) + MAX_MENTIONS
        if one_too_many < len(mention_starts):
            end = int(np.clip(mention_starts[one_too_many], start + 1, end))
        if end >= token_count:
            return [*edges, (start, token_count)]
        end = _last_sentence_start(sentence_starts, (start + end) // 2, end)
        edges.append((start, end))
        overlap = int(_OVERLAP * (end - start))
        start = _last_sentence_start(sentence_starts, start + overlap, end - overlap)


def _last_sentence_start(sentence_starts: np.ndarray, after: int, until: int) -> int:
    """The last one that lies past `after` and up to `until`, or else `until`."""
    row = int(np.searchsorted(sentence_starts, until, side="right")) - 1
    found = int(sentence_starts[max(row, 0)])
    return found if after < found <= until else until


def pair_mentions(window: Window, is_wanted: np.ndarray | None = None) -> WindowPairs:
    """Group the pairs of mentions by their two entities. `is_wanted`, `[mentions, mentions]`, narrows them."""
    is_pair = window.entities[:, None] != window.entities
    if is_wanted is not None:
        is_pair &= is_wanted
    mention_pairs = np.argwhere(is_pair)
    entity_count = len(window.types)
    heads, tails = window.entities[mention_pairs].T
    keys = heads * entity_count + tails
    distinct, sizes = np.unique(keys, return_counts=True)
    entity_pairs = np.stack(np.divmod(distinct, entity_count), axis=1)
    return WindowPairs(window, entity_pairs, sizes, mention_pairs[np.argsort(keys, kind="stable")])
