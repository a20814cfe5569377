"""Many documents as one text, so that a step can treat them in a few array operations."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, pairwise
from operator import attrgetter
from typing import Literal

import numpy as np

from ..data_scripts.document import NO_MENTIONS, Document, Mentions

SEPARATOR = "\0"  # follows each text; no name matches across it

MentionField = Literal["mention_rows", "nested_rows", "anaphor_rows"]


class DocumentBatch:
    """A view of documents whose texts are joined. All its offsets count in the joined text."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self.documents = documents
        self._texts = list(map(attrgetter("text"), documents))
        sizes = _sizes(self._texts) + len(SEPARATOR)
        self.offsets = np.concatenate([[0], sizes.cumsum()])  # [documents + 1], where each text starts

    @cached_property
    def text(self) -> str:
        """The joined text."""
        return SEPARATOR.join(self._texts)

    def document_at(self, offsets: np.ndarray) -> np.ndarray:
        """The number of the document that each offset lies in."""
        return np.searchsorted(self.offsets, offsets, "right") - 1

    def sentence_spans(self) -> tuple[np.ndarray, np.ndarray]:
        """The start and the end of every sentence."""
        own_edges = list(map(attrgetter("sentence_edges"), self.documents))
        owners = np.repeat(np.arange(len(own_edges)), _sizes(own_edges))
        edges = np.fromiter(chain.from_iterable(own_edges), np.int64) + self.offsets[owners]
        is_sentence = owners[:-1] == owners[1:]
        return edges[:-1][is_sentence], edges[1:][is_sentence]

    def gather_mentions(self, field: MentionField = "mention_rows") -> Mentions:
        """The mentions that all the documents hold in `field`."""
        own_rows = list(map(attrgetter(field), self.documents))
        owners = [number for number, rows in enumerate(own_rows) if rows is not None]
        if not owners:
            return NO_MENTIONS
        arrays = [own_rows[owner] for owner in owners]
        starts, ends, keys = Mentions.from_rows(np.concatenate(arrays))
        shifts = np.repeat(self.offsets[owners], _sizes(arrays))
        return Mentions(starts + shifts, ends + shifts, keys.copy())

    def scatter_mentions(self, mentions: Mentions, field: MentionField = "mention_rows") -> None:
        """Put the mentions that lie in each document into its `field`. A document with none is left as it is."""
        owners = self.document_at(mentions.starts)
        shifts = self.offsets[owners]
        rows = Mentions(mentions.starts - shifts, mentions.ends - shifts, mentions.keys).as_rows()
        firsts = np.flatnonzero(np.diff(owners, prepend=-1))
        edges = pairwise([*firsts.tolist(), len(rows)])
        for owner, (first, end) in zip(owners[firsts].tolist(), edges, strict=True):
            setattr(self.documents[owner], field, rows[first:end])


def _sizes(items: Sequence[Sequence[object] | np.ndarray]) -> np.ndarray:
    return np.fromiter(map(len, items), np.int64, len(items))
