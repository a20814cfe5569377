"""What the steps share that link more mentions to the entities which a document names."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data_scripts.document import AMBIGUOUS, Document, Mentions
from .batch import DocumentBatch, MentionField
from .capitals import PARTICLES, Capitals, find_capitals
from .english import is_english
from .entity_types import Kind, kind_of_type
from .gazetteer import Gazetteer
from .mentions import without_given_mentions
from .name_shapes import guess_kind, split_name, start_of_name

MAX_NAME = 100  # characters; a longer run is a heading or a list
_MOVE_REACH = 100_000


@dataclass(slots=True)
class Name:
    """A mention, or a run of capitalised words that is none.

    Args:
        words: As `split_name` gives them.
        key: Its entity's, or None if that is not known.
        type: The list's, or else the tagger's.
        kind: What its type shows, or else its words and their surroundings.
        row: Its place among the batch's mentions, or None for a run.
        is_open: Whether a step may give it another entity. It may not if the list names it.
    """

    start: int
    end: int
    words: tuple[str, ...]
    key: int | None = None
    type: str | None = None
    kind: Kind = Kind.UNKNOWN
    row: int | None = None
    is_open: bool = False

    @property
    def identity(self) -> int | tuple[str, ...]:
        """What tells it from the names of other things."""
        return self.words if self.key is None else self.key


class LinkingBatch(DocumentBatch):
    """The documents that bring no mentions of their own, with those found so far, and the links that a step adds.

    Pieces of one text that follow each other, such as the pages of a PDF, form one *whole*. No link leaves its whole.
    """

    def __init__(self, documents: Sequence[Document], gazetteer: Gazetteer, language: str) -> None:
        super().__init__(without_given_mentions(documents))
        self.gazetteer = gazetteer
        self.language = language
        self.mentions = self.gather_mentions()
        self._links: list[tuple[int, int, int]] = []
        self._is_changed = False
        self._is_english: dict[int, bool] = {}

    @cached_property
    def whole_edges(self) -> list[int]:
        """Where each whole starts, and where the last one ends."""
        edges = []
        previous_id = None
        for document, offset in zip(self.documents, self.offsets.tolist(), strict=False):
            if not document.start or document.id != previous_id:
                edges.append(offset)
            previous_id = document.id
        return [*edges, int(self.offsets[-1])]

    def wholes_at(self, offsets: np.ndarray) -> np.ndarray:
        """The number of the whole that each offset lies in."""
        return np.searchsorted(self.whole_edges, offsets, "right") - 1

    def whole_span(self, offset: int) -> tuple[int, int]:
        """The start and the end of the whole that an offset lies in."""
        following = bisect_right(self.whole_edges, offset)
        return self.whole_edges[following - 1], self.whole_edges[following]

    def is_english_at(self, offset: int) -> bool:
        """Whether the rules for English apply here. The language is `en` by default, so the text must agree."""
        start, end = self.whole_span(offset)
        if start not in self._is_english:
            self._is_english[start] = self.language == "en" and is_english(self.text, start, end)
        return self._is_english[start]

    @cached_property
    def sentence_starts(self) -> np.ndarray:
        """Where each sentence starts."""
        return self.sentence_spans()[0]

    def capitals(self, connectors: frozenset[str] = PARTICLES) -> Capitals:
        """The capitalised words, and their runs."""
        return find_capitals(self.text, self.sentence_starts, connectors)

    @cached_property
    def tags(self) -> dict[int, str]:
        """The type that the tagger gave each of its mentions, by the mention's start."""
        pieces = zip(self.documents, self.offsets.tolist(), strict=False)
        return {offset + start: tag for piece, offset in pieces if piece.tags for start, tag in piece.tags.items()}

    @cached_property
    def is_unlisted(self) -> np.ndarray:
        """`[mentions]`, true where only the tagger knows the entity."""
        if not self.tags:
            return np.zeros(len(self.mentions.keys), dtype=bool)
        return (self.gazetteer.rows_of(self.mentions.keys) < 0) & (self.mentions.keys != AMBIGUOUS)

    def rows_overlapping(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The row of the last mention that each span overlaps, or -1."""
        mention_starts, mention_ends = self._padded_spans
        rows = np.searchsorted(mention_starts[:-1], ends) - 1
        return np.where(mention_ends[rows] > starts, rows, -1)

    def row_overlapping(self, start: int, end: int) -> int | None:
        """The same for one span, with None for no mention."""
        starts, ends = self._spans
        row = bisect_left(starts, end) - 1
        return row if row >= 0 and ends[row] > start else None

    def read_mentions(self, rows: np.ndarray) -> list[Name]:
        """These mentions as names."""
        chosen = self.mentions.take(rows)
        columns = [column.tolist() for column in (rows, *chosen, self.is_unlisted[rows])]
        names = []
        for row, start, end, key, is_open, listed_type in zip(
            *columns, self.gazetteer.types_of(chosen.keys), strict=True
        ):
            name = Name(start, end, split_name(self.text[start:end]), row=row, is_open=is_open)
            name.key = None if key == AMBIGUOUS else key
            name.type = listed_type or self.tags.get(start)
            name.kind = kind_of_type(listed_type)
            if name.kind == Kind.UNKNOWN:
                name.kind = kind_of_type(self.tags.get(start))
            names.append(self._with_kind(name))
        return names

    def read_runs(self, starts: np.ndarray, ends: np.ndarray) -> list[Name]:
        """These runs as names, but for those that say no more than a mention, or than "The" or "Mr"."""
        rows = self.rows_overlapping(starts, ends)
        mention_starts, mention_ends = (column[rows] for column in self._padded_spans)
        is_wanted = (starts < mention_starts) | (ends > mention_ends)
        is_wanted &= ends - starts < MAX_NAME
        columns = [column[is_wanted].tolist() for column in (starts, ends, mention_starts, mention_ends)]
        names = []
        for run_start, end, mention_start, mention_end in zip(*columns, strict=True):
            start = start_of_name(self.text, run_start, end)
            if start < end and (start < mention_start or end > mention_end):
                is_free = mention_end <= start
                names.append(self._with_kind(Name(start, end, split_name(self.text[start:end]), is_open=is_free)))
        return names

    def names_at(self, offsets: np.ndarray) -> list[Name | None]:
        """The mention that covers each offset, or else the run of capitalised words that starts there."""
        stretches = [self.text[offset : offset + MAX_NAME].ljust(MAX_NAME) for offset in offsets.tolist()]
        starts, ends = find_capitals("".join(stretches), MAX_NAME * np.arange(len(offsets))).run_spans()
        opens_stretch = starts % MAX_NAME == 0
        run_starts = offsets[starts[opens_stretch] // MAX_NAME]
        runs = self.read_runs(run_starts, run_starts + (ends - starts)[opens_stretch])
        names = {run.start: run for run in runs}
        rows = self.rows_overlapping(offsets, offsets + 1)
        names.update(zip(offsets[rows >= 0].tolist(), self.read_mentions(rows[rows >= 0]), strict=True))
        return list(map(names.get, offsets.tolist()))

    def move(self, name: Name, key: int) -> None:
        """Give an open name an entity. If it is a mention, the others of its entity nearby go with it."""
        if name.key is None:
            self.link(name.start, name.end, key)
            return
        whole_start, whole_end = self.whole_span(name.start)
        stretch = [max(whole_start, name.start - _MOVE_REACH), min(whole_end, name.start + _MOVE_REACH)]
        keys = self.mentions.keys[slice(*np.searchsorted(self.mentions.starts, stretch))]
        keys[keys == name.key] = key
        self._is_changed = True

    def link(self, start: int, end: int, key: int) -> None:
        """Add a mention, where there is none."""
        self._links.append((start, end, key))

    def relink(self, row: int, key: int) -> None:
        """Give a mention another entity."""
        self.mentions.keys[row] = key
        self._is_changed = True

    def save(self, field: MentionField = "mention_rows") -> None:
        """Put the links into the documents. Of two that overlap, the first stays."""
        if not self._links and not self._is_changed:
            return
        links = Mentions.from_rows(np.array(sorted(self._links), np.uint64).reshape(-1, 3).view(np.int64))
        reach = np.maximum.accumulate(np.concatenate([[0], links.ends]))[:-1]
        links = links.take(links.starts >= reach)
        if field == "mention_rows":
            links = self.mentions.joined_with(links).in_text_order()
        self.scatter_mentions(links, field)

    @cached_property
    def _spans(self) -> tuple[list[int], list[int]]:
        return self.mentions.starts.tolist(), self.mentions.ends.tolist()

    @cached_property
    def _padded_spans(self) -> tuple[np.ndarray, np.ndarray]:
        """The mentions' starts and ends, and then an empty span for the row -1."""
        return np.append(self.mentions.starts, 0), np.append(self.mentions.ends, 0)

    def _with_kind(self, name: Name) -> Name:
        if name.kind == Kind.UNKNOWN and self.is_english_at(name.start):
            name.kind = guess_kind(self.text, name.start, name.end, name.words)
        return name
