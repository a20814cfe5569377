"""One English document as the steps for pronouns and descriptions read it: its sentences and all its names."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter

import numpy as np

from . import english
from .entity_types import Kind
from .linking import LinkingBatch, Name

_BY_START = attrgetter("start")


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


def read_discourses(batch: LinkingBatch, triggers: np.ndarray) -> Iterator[Discourse]:
    """The English wholes that have a mention, and one of the offsets `triggers`."""
    wholes = np.intersect1d(batch.wholes_at(triggers), batch.wholes_at(batch.mentions.starts))
    wholes = wholes[[batch.is_english_at(batch.whole_edges[whole]) for whole in wholes.tolist()]]
    if not len(wholes):
        return
    names = batch.read_mentions(np.flatnonzero(np.isin(batch.wholes_at(batch.mentions.starts), wholes)))
    starts, ends = batch.capitals().run_spans()
    is_wanted = np.isin(batch.wholes_at(starts), wholes)
    names += filter(_could_be_a_name, batch.read_runs(starts[is_wanted], ends[is_wanted]))
    names.sort(key=_BY_START)

    spans = list(pairwise(batch.whole_edges))
    for whole in wholes.tolist():
        start, end = spans[whole]
        own_names = names[bisect_left(names, start, key=_BY_START) : bisect_left(names, end, key=_BY_START)]
        _share_kinds(own_names)
        first, stop = np.searchsorted(batch.sentence_starts, [start, end])
        yield Discourse(batch, start, end, batch.sentence_starts[first:stop].tolist(), own_names)


def _could_be_a_name(run: Name) -> bool:
    if len(run.words) != 1:
        return bool(run.words)
    (word,) = run.words
    return not (word in english.MONTHS or word in english.WEEKDAYS or word in english.NATIONALITIES)


def _share_kinds(names: list[Name]) -> None:
    """Give all the names of a thing the kind of its longest name that shows one."""
    kinds = {}
    for name in sorted(names, key=lambda name: (name.type is not None, len(name.words), name.kind != Kind.PERSON)):
        if name.kind != Kind.UNKNOWN:
            kinds[name.identity] = name.kind
    for name in names:
        name.kind = kinds.get(name.identity, Kind.UNKNOWN)
