"""One English document as the steps for pronouns and descriptions read it: its sentences and all its names."""

import re
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter

import numpy as np

from ..modeling.names import Span
from . import english
from .entity_types import Kind
from .linking import LinkingBatch, Name

_BY_START = attrgetter("start")
_WHOLES_AT_ONCE = 16  # few enough that their names are gone before the garbage collector counts them as old


@dataclass
class Discourse:
    """A whole of a batch.

    Args:
        names: In the order of the text. They include those of no known entity, which an anaphor could also mean.
    """

    batch: LinkingBatch
    start: int
    end: int
    sentence_starts: list[int]
    names: list[Name]

    @property
    def text(self) -> str:
        """The batch's text, in which all the offsets count."""
        return self.batch.text

    def sentence_at(self, offset: int) -> int:
        """The number of the sentence that an offset lies in."""
        return bisect_right(self.sentence_starts, offset) - 1

    def words_before(self, offset: int) -> str:
        """The text of a sentence up to an offset in it."""
        return self.text[self.sentence_starts[self.sentence_at(offset)] : offset].strip()

    def names_between(self, start: int, end: int) -> list[Name]:
        """The names that start in a stretch."""
        return self.names[bisect_left(self.names, start, key=_BY_START) : bisect_left(self.names, end, key=_BY_START)]

    def is_in_a_name(self, start: int, end: int) -> bool:
        """Whether a span overlaps a mention, as "Her" does in the title of a film."""
        return self.batch.row_overlapping(start, end) is not None

    def link(self, start: int, end: int, antecedent: Name) -> None:
        """Note that a span refers to what a name does. It becomes an anaphor if that is a known entity."""
        anaphor = Name(start, end, antecedent.words, antecedent.key, antecedent.type, antecedent.kind)
        insort(self.names, anaphor, key=_BY_START)
        if antecedent.key is not None:
            self.batch.link(start, end, antecedent.key)


def read_discourses(batch: LinkingBatch, patterns: Sequence[re.Pattern[str]]) -> Iterator[Discourse]:
    """The English wholes that have a mention, and a match of one of the patterns."""
    mention_edges = np.searchsorted(batch.mentions.starts, batch.whole_edges).tolist()
    spans = []
    for (start, end), (first, stop) in zip(pairwise(batch.whole_edges), pairwise(mention_edges), strict=True):
        if (
            first < stop
            and any(pattern.search(batch.text, start, end) for pattern in patterns)
            and batch.is_english_at(start)
        ):
            spans.append((start, end))
    if not spans:
        return
    run_starts, run_ends = batch.capitals().run_spans()
    for first in range(0, len(spans), _WHOLES_AT_ONCE):
        chosen = spans[first : first + _WHOLES_AT_ONCE]
        runs = _rows_within(run_starts, chosen)
        names = batch.read_mentions(_rows_within(batch.mentions.starts, chosen))
        names += filter(_could_be_a_name, batch.read_runs(run_starts[runs], run_ends[runs]))
        names.sort(key=_BY_START)
        for start, end in chosen:
            own_names = names[bisect_left(names, start, key=_BY_START) : bisect_left(names, end, key=_BY_START)]
            _share_kinds(own_names)
            sentence_starts = batch.sentence_starts[slice(*batch.sentence_starts.searchsorted([start, end]))]
            yield Discourse(batch, start, end, sentence_starts.tolist(), own_names)


def _rows_within(offsets: np.ndarray, spans: Sequence[Span]) -> np.ndarray:
    return np.concatenate([np.arange(first, stop) for first, stop in offsets.searchsorted(spans).tolist()])


def _could_be_a_name(run: Name) -> bool:
    if len(run.words) != 1:
        return bool(run.words)
    (word,) = run.words
    return not (word in english.MONTHS or word in english.WEEKDAYS or word in english.NATIONALITIES)


def _share_kinds(names: list[Name]) -> None:
    """Give all the names of a thing the kind of its longest name that shows one."""
    known = [name for name in names if name.kind != Kind.UNKNOWN]
    known.sort(key=lambda name: (name.type is not None, len(name.words), name.kind != Kind.PERSON))
    kinds = {name.identity: name.kind for name in known}
    for name in names:
        name.kind = kinds.get(name.identity, Kind.UNKNOWN)
