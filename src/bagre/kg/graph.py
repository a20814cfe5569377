"""A knowledge graph as arrays, and the changes made to it before it is embedded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..data_scripts.knowledge_base import Triple
from ..modeling import InputError

Pair = tuple[str, str]

_HELD_OUT_SHARE, _MIN_HELD_OUT, _MAX_HELD_OUT = 0.05, 20, 2000


def _unordered_keys(rows: np.ndarray) -> np.ndarray:
    """One number for each `[pairs, 2]` row of entity indices, the same for (a, b) and (b, a)."""
    return rows.min(axis=1) << 32 | rows.max(axis=1)


@dataclass
class Graph:
    entities: list[str]
    relations: list[str]
    triples: np.ndarray  # [triples, 3]: head, relation, tail

    @classmethod
    def from_triples(cls, triples: Sequence[Triple]) -> "Graph":
        entities = sorted({entity for head, _, tail in triples for entity in (head, tail)})
        graph = cls(entities, sorted({relation for _, relation, _ in triples}), np.empty((0, 3), dtype=np.int64))
        return replace(graph, triples=graph.index(triples))

    @property
    def edges(self) -> np.ndarray:
        return self.triples[:, ::2]

    def named_triples(self) -> list[Triple]:
        return [(self.entities[h], self.relations[r], self.entities[t]) for h, r, t in self.triples.tolist()]

    def _pair_rows(self, pairs: Sequence[Pair]) -> np.ndarray:
        """`[pairs, 2]` entity indices. An unknown id gets the first index past the end."""
        index = {entity: row for row, entity in enumerate(self.entities)}
        rows = [index.get(entity, len(index)) for pair in pairs for entity in pair]
        return np.array(rows, dtype=np.int64).reshape(-1, 2)

    def index(self, triples: Sequence[Triple]) -> np.ndarray:
        """The distinct triples as indices, without those that name something which the graph lacks."""
        ends = self._pair_rows([(head, tail) for head, _, tail in triples])
        index = {relation: row for row, relation in enumerate(self.relations)}
        rows = np.insert(ends, 1, [index.get(relation, -1) for _, relation, _ in triples], axis=1)
        return np.unique(rows[(ends < len(self.entities)).all(1) & (rows[:, 1] >= 0)], axis=0)

    def links(self, pairs: Sequence[Pair]) -> np.ndarray:
        """A mask of the triples, of any relation or direction, that lie between the two entities of a pair."""
        return np.isin(_unordered_keys(self.edges), _unordered_keys(self._pair_rows(pairs)))

    def without(self, is_dropped: np.ndarray) -> "Graph":
        """The entities themselves stay."""
        return replace(self, triples=self.triples[~is_dropped])

    def connected(self) -> tuple["Graph", np.ndarray]:
        """Without the entities that have no edge; and the former indices of those that stay."""
        kept, edges = np.unique(self.edges, return_inverse=True)
        triples = np.insert(edges.reshape(-1, 2), 1, self.triples[:, 1], axis=1)
        return Graph([self.entities[row] for row in kept.tolist()], self.relations, triples), kept

    def with_random_relations(self, random: np.random.Generator) -> "Graph":
        """Hu's random KG: the same edges, each with some other relation."""
        if len(self.relations) < 2:
            raise InputError("the graph has one relation, so there is no other to give its triples")
        triples = self.triples.copy()
        triples[:, 1] += random.integers(1, len(self.relations), len(triples))
        triples[:, 1] %= len(self.relations)
        return replace(self, triples=triples)

    def held_out(self, random: np.random.Generator) -> np.ndarray:
        """A mask of triples whose entities and relation all occur in the rest. Empty if the graph is too sparse."""
        order = random.permutation(len(self.triples))
        shuffled = self.triples[order]
        needed = np.unique(shuffled[:, ::2], return_index=True)[1] // 2, np.unique(shuffled[:, 1], return_index=True)[1]
        spare = np.delete(order, np.concatenate(needed))
        chosen = random.permutation(spare)[: min(int(_HELD_OUT_SHARE * len(order)), _MAX_HELD_OUT)]
        mask = np.zeros(len(order), dtype=bool)
        mask[chosen] = len(chosen) >= _MIN_HELD_OUT
        return mask
