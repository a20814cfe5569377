"""Swapping the names in a training window, so that a model learns from the text and not from which names it has met."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from ..corpus.documents import LabelledDocument
from ..modeling.windows import Window

# Shares of the entities. Most swaps keep the role, so that a country stays a country where the type is only "place".
_SWAPPED_WITHIN_ROLE = 0.22
_SWAPPED_WITHIN_TYPE = 0.06

Names = list[np.ndarray]  # the ids of each name of one entity, longest first


def roles_in(document: LabelledDocument) -> list[Hashable]:
    """Each entity's *role*: its type, and the relations of which it is the head or the tail in this document."""
    sides: list[set[tuple[str, str]]] = [set() for _ in document.entity_ids]
    for head, relation, tail in document.facts:
        sides[head].add((relation, "head"))
        sides[tail].add((relation, "tail"))
    return list(zip(document.marked.types, map(frozenset, sides), strict=True))


class NameSwapper:
    """Knows the names of the training windows' entities, by their types and by their roles."""

    def __init__(self) -> None:
        self._names: defaultdict[Hashable, list[Names]] = defaultdict(list)

    def collect(self, window: Window, roles: Sequence[Hashable]) -> None:
        """Add the names in a window."""
        names = defaultdict(list)
        for row in np.flatnonzero(~window.is_anaphor).tolist():
            start, end = window.spans[row]
            names[int(window.entities[row])].append(window.ids[start:end])
        for entity, own in names.items():
            own.sort(key=len, reverse=True)
            self._names[window.types[entity]].append(own)
            self._names[roles[entity]].append(own)

    def swap(self, window: Window, roles: Sequence[Hashable], random: np.random.Generator) -> Window:
        """Give some entities the names of others. The first mention gets the longest name, and anaphors stay."""
        new_names = self._draw_names(window, roles, random)
        pieces, spans = [], window.spans.copy()
        cursor, seen = 0, set()
        for row in np.flatnonzero(np.isin(window.entities, list(new_names)) & ~window.is_anaphor).tolist():
            entity = window.entities[row]
            names = new_names[entity]
            name = names[random.integers(len(names))] if entity in seen else names[0]
            seen.add(entity)
            start, end = window.spans[row]
            pieces += [window.ids[cursor:start], name]
            cursor = end
            spans[window.spans >= end] += len(name) - (end - start)
        return replace(window, ids=np.concatenate([*pieces, window.ids[cursor:]]), spans=spans)

    def _draw_names(self, window: Window, roles: Sequence[Hashable], random: np.random.Generator) -> dict[int, Names]:
        """An entity that overlaps another mention keeps its own names."""
        starts, ends = window.spans.T
        overlaps = ((starts[:, None] < ends) & (starts < ends[:, None])).sum(1) != 1
        free = np.setdiff1d(window.entities[~window.is_anaphor], window.entities[overlaps])
        new_names = {}
        for entity, draw in zip(free.tolist(), random.random(len(free)), strict=True):
            if draw < _SWAPPED_WITHIN_TYPE + _SWAPPED_WITHIN_ROLE:
                group = window.types[entity] if draw < _SWAPPED_WITHIN_TYPE else roles[entity]
                candidates = self._names[group]
                new_names[entity] = candidates[random.integers(len(candidates))]
        return new_names
