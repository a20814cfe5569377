"""A text with any number of mentions as overlapping windows of tokens, and the pairs of entities in each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .tokenization import SentenceTokenizer

MARKERS_PER_MENTION = 2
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
    """A stretch of a text that the encoder reads at once. Its ids have no markers yet."""

    ids: np.ndarray  # [tokens]
    mentions: np.ndarray  # [mentions], their rows in the text's
    spans: np.ndarray  # [mentions, 2], in tokens
    entities: np.ndarray  # [mentions]
    sentences: np.ndarray  # [mentions]
    types: Sequence[str]  # of each of the text's entities


@dataclass
class WindowPairs:
    """The ordered pairs of entities to score in a window. Each is a bag of all the pairs of their mentions."""

    window: Window
    entity_pairs: np.ndarray  # [pairs, 2]
    sizes: np.ndarray  # [pairs]
    mention_pairs: np.ndarray  # [sum of sizes, 2], rows of the window's mentions, pair after pair


def cut_windows(marked: MarkedText, tokenizer: SentenceTokenizer) -> list[Window]:
    """The windows that mention two entities or more. They start and end with a sentence where they can."""
    cuts = np.unique([0, len(marked.text), *marked.sentence_starts.tolist(), *marked.spans.ravel().tolist()])
    ids, token_offsets = tokenizer.tokenize_stretches(marked.text, list(pairwise(cuts.tolist())))
    spans = token_offsets[np.searchsorted(cuts, marked.spans)]
    sentence_tokens = token_offsets[np.searchsorted(cuts, marked.sentence_starts)]
    sentences = np.searchsorted(marked.sentence_starts, marked.spans[:, 0], side="right") - 1

    windows = []
    most_mentions = (tokenizer.room - 1) // MARKERS_PER_MENTION
    for start, end in _window_edges(len(ids), spans[:, 0], sentence_tokens, tokenizer.room):
        first, stop = np.searchsorted(spans[:, 0], [start, end])
        rows = np.arange(first, min(stop, first + most_mentions))
        entities = marked.entities[rows]
        if len(set(entities.tolist())) > 1:
            own_spans = np.minimum(spans[rows], end) - start
            windows.append(Window(ids[start:end], rows, own_spans, entities, sentences[rows], marked.types))
    return windows


def _window_edges(
    token_count: int, mention_starts: np.ndarray, sentence_starts: np.ndarray, room: int
) -> list[tuple[int, int]]:
    costs = 1 + MARKERS_PER_MENTION * np.bincount(mention_starts, minlength=token_count + 1)[:token_count]
    spent = np.concatenate([[0], costs.cumsum()])
    edges: list[tuple[int, int]] = []
    start = 0
    while True:
        end = max(int(np.searchsorted(spent, spent[start] + room, side="right")) - 1, start + 1)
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


def pair_mentions(window: Window, is_wanted: np.ndarray) -> WindowPairs:
    """Group the pairs of mentions that `is_wanted`, `[mentions, mentions]`, by their two entities."""
    is_pair = is_wanted & (window.entities[:, None] != window.entities)
    mention_pairs = np.argwhere(is_pair)
    entity_count = len(window.types)
    heads, tails = window.entities[mention_pairs].T
    keys = heads * entity_count + tails
    distinct, sizes = np.unique(keys, return_counts=True)
    entity_pairs = np.stack(np.divmod(distinct, entity_count), axis=1)
    return WindowPairs(window, entity_pairs, sizes, mention_pairs[np.argsort(keys, kind="stable")])
