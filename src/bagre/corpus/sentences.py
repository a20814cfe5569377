"""From a text and its mentions to sentences, and to the pairs of entities in each."""

from typing import NamedTuple

import numpy as np
import sentencex

from ..modeling.segments import offsets_within

# A list or a table can be one endless sentence, whose pairs would grow as its square. It is cut into parts.
MAX_MENTIONS, MAX_CHARACTERS = 20, 2000


class Mentions(NamedTuple):
    """In the order of the text."""

    starts: np.ndarray
    ends: np.ndarray
    keys: np.ndarray

    def take(self, rows: np.ndarray) -> "Mentions":
        return Mentions(self.starts[rows], self.ends[rows], self.keys[rows])


def sentence_starts(text: str, language: str) -> list[int]:
    found = sentencex.get_sentence_boundaries(language, text)
    return [0, *(each["start_index"] for each in found[1:] if not each["is_paragraph_break"])] if text.strip() else []


def _is_inside(cuts: np.ndarray, mentions: Mentions) -> np.ndarray:
    reach = np.concatenate([[0], np.maximum.accumulate(mentions.ends)])
    return reach[np.searchsorted(mentions.starts, cuts)] > cuts


def bounded(text: str, edges: np.ndarray, mentions: Mentions) -> tuple[np.ndarray, int]:
    """Edges between sentences that cut no mention, as in `Yahoo! Japan`, and keep to the bounds; and how many
    sentences were cut for that.
    """
    edges = edges[~_is_inside(edges, mentions)]
    firsts = np.searchsorted(mentions.starts, edges)
    excessive = np.flatnonzero((np.diff(edges) > MAX_CHARACTERS) | (np.diff(firsts) > MAX_MENTIONS))
    cuts = []
    for start, end in zip(edges[excessive].tolist(), edges[excessive + 1].tolist(), strict=True):
        while start < end:
            cut = end
            if end - start > MAX_CHARACTERS:
                cut = text.rfind(" ", start + MAX_CHARACTERS // 2, start + MAX_CHARACTERS) + 1 or start + MAX_CHARACTERS
            first, last = np.searchsorted(mentions.starts, [start, cut])
            if last - first > MAX_MENTIONS or (last > first and mentions.ends[last - 1] > cut):
                before = int(mentions.starts[min(first + MAX_MENTIONS, last - 1)])
                cut = before if before > start else int(mentions.ends[last - 1])
            cuts.append(start := cut)
    more = np.array(cuts, dtype=np.int64)
    return np.union1d(edges, more[~_is_inside(more, mentions)]), len(excessive)


def closest_pairs(sentences: np.ndarray, mentions: Mentions) -> tuple[np.ndarray, np.ndarray]:
    """For every two entities in a sentence, their two mentions that lie closest, the lower key's first.

    Args:
        sentences: The sentence of each mention.
    """
    later = np.searchsorted(sentences, sentences, "right") - np.arange(len(sentences)) - 1
    later = np.minimum(later, MAX_MENTIONS)  # only mentions that overlap can still be more
    left = np.repeat(np.arange(len(sentences)), later)
    right = left + 1 + offsets_within(later)
    differ = mentions.keys[left] != mentions.keys[right]
    left, right = left[differ], right[differ]
    is_ordered = mentions.keys[left] < mentions.keys[right]
    low, high = np.where(is_ordered, left, right), np.where(is_ordered, right, left)
    groups = np.stack([mentions.keys[high], mentions.keys[low], sentences[low].astype(np.uint64)])
    order = np.lexsort((mentions.starts[right] - mentions.ends[left], *groups))
    is_closest = np.ones(len(order), dtype=bool)
    is_closest[1:] = (groups[:, order[1:]] != groups[:, order[:-1]]).any(0)
    return low[order[is_closest]], high[order[is_closest]]
