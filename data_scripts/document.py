"""A document: its text, and what is known of it so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

AMBIGUOUS = 0  # in place of an entity's key, for a name that several entities share


class GivenMention(NamedTuple):
    """A mention as a file states it, at `[start, end)` in the document's `text`. What the file leaves out is None."""

    start: int
    end: int
    id: str | None = None
    name: str | None = None
    type: str | None = None


class Mentions(NamedTuple):
    """Mentions as columns, in the order of the text. A *key* is a 64-bit hash of an entity's id."""

    starts: np.ndarray  # [mentions], int64
    ends: np.ndarray  # [mentions], int64
    keys: np.ndarray  # [mentions], uint64

    @classmethod
    def from_rows(cls, rows: np.ndarray) -> "Mentions":
        """The columns of what `as_rows` made."""
        return cls(rows[:, 0], rows[:, 1], rows[:, 2].view(np.uint64))

    def as_rows(self) -> np.ndarray:
        """One `[mentions, 3]` array of int64, which is the cheapest thing to keep on each of a million documents."""
        return np.stack([self.starts, self.ends, self.keys.view(np.int64)], axis=1)

    def take(self, rows: np.ndarray) -> "Mentions":
        """The mentions that `rows` picks, by number or by mask."""
        return Mentions(self.starts[rows], self.ends[rows], self.keys[rows])

    def joined_with(self, others: "Mentions") -> "Mentions":
        """These mentions, and then the others."""
        return Mentions(*map(np.concatenate, zip(self, others, strict=True)))

    def in_text_order(self) -> "Mentions":
        """The same mentions, sorted by their starts."""
        return self.take(np.argsort(self.starts, kind="stable"))


NO_MENTIONS = Mentions.from_rows(np.empty((0, 3), np.int64))


class Entity(NamedTuple):
    """What one document, or the list of entities, says of an entity.

    A document has one of these for each name that it gives the entity. `name_rank` says how good that name is.
    """

    key: int
    id: str
    name: str
    type: str | None = None
    name_rank: int = 0


@dataclass(slots=True)
class Document:
    """A text to find triples in. A reader makes it, and the annotation steps fill it in.

    Args:
        id: What the evidence calls it. The pieces of one long text share it.
        text: The whole text, or one piece of a long one.
        start: Where `text` begins in the whole document.
        given_mentions: The mentions that its file brings. None means that they are to be found.
        page: The page of a PDF that this piece is, from 1.

    Attributes:
        sentence_edges: Where each sentence starts in `text`, and where the last one ends.
        mention_rows: Holds `mentions`.
        nested_rows: Like `mention_rows`, for the listed names that are no mentions because a longer one overlaps them.
        anaphor_rows: Like `mention_rows`, for the pronouns and descriptions that stand for an entity without naming it.
        tags: The type that a tagger gave each of its mentions, by the mention's start.
        entities: What the given mentions or the tagger say of their entities. The gazetteer knows the others.
        sentences_cut: How many sentences were too long, and were cut into parts.
    """

    id: str
    text: str
    start: int = 0
    given_mentions: list[GivenMention] | None = None
    page: int | None = None
    sentence_edges: Sequence[int] = field(default=(), compare=False, repr=False)
    mention_rows: np.ndarray | None = field(default=None, compare=False, repr=False)
    nested_rows: np.ndarray | None = field(default=None, compare=False, repr=False)
    anaphor_rows: np.ndarray | None = field(default=None, compare=False, repr=False)
    tags: Mapping[int, str] | None = field(default=None, compare=False, repr=False)
    entities: Sequence[Entity] = field(default=(), compare=False, repr=False)
    sentences_cut: int = field(default=0, compare=False, repr=False)

    @property
    def mentions(self) -> Mentions:
        """Every name and given mention, also one that is `AMBIGUOUS`. The anaphors are not among them."""
        if self.mention_rows is None:
            return NO_MENTIONS
        return Mentions.from_rows(self.mention_rows)

    @mentions.setter
    def mentions(self, mentions: Mentions) -> None:
        """Replace the mentions. They may come in any order, and are kept in that of the text."""
        self.mention_rows = mentions.in_text_order().as_rows()

    def linked_mentions(self) -> tuple[Mentions, np.ndarray]:
        """All the mentions whose entity is known, in the order of the text, and whether each is an anaphor."""
        mentions = self.mentions
        names = mentions.take(mentions.keys != AMBIGUOUS)
        if self.anaphor_rows is None:
            return names, np.zeros(len(names.keys), dtype=bool)
        both = names.joined_with(Mentions.from_rows(self.anaphor_rows))
        order = np.argsort(both.starts, kind="stable")
        return both.take(order), order >= len(names.keys)

    @property
    def sentences(self) -> list[str]:
        """The text of each sentence, without the white space around it."""
        return [self.text[start:end].strip() for start, end in pairwise(self.sentence_edges)]
