"""Which parts of a text support a triple, by the weights that a model gives as its evidence."""

from typing import NamedTuple

import numpy as np

from ..modeling.segments import rows_of, starts_of

# A row that weighs less than this share of the best one has not led to the score, however high that is.
_MIN_RELATIVE_WEIGHT = 0.1


class Support(NamedTuple):
    """Rows of a model's evidence that support triples. A row is a sentence of a bag, or a pair of mentions."""

    triples: np.ndarray  # [rows], ascending; every triple has a row
    rows: np.ndarray  # [rows], in the evidence
    weights: np.ndarray  # [rows], relative to the triple's best row, which has 1


def find_support(evidence: np.ndarray, sizes: np.ndarray, pairs: np.ndarray, relations: np.ndarray) -> Support:
    """The rows that weigh enough for each triple.

    Args:
        evidence: `[rows, relations]`, pair after pair.
        sizes: `[all pairs]`, how many rows each pair has.
        pairs: `[triples]`, the pair of each triple.
        relations: `[triples]`, its column.
    """
    own_sizes = sizes[pairs]
    triples = np.repeat(np.arange(len(pairs)), own_sizes)
    rows = rows_of(pairs, sizes)
    weights = evidence[rows, relations[triples]] + np.finfo(np.float64).tiny  # all of a pair's may be 0
    weights /= np.maximum.reduceat(weights, starts_of(own_sizes))[triples]
    is_kept = weights >= _MIN_RELATIVE_WEIGHT
    return Support(triples[is_kept], rows[is_kept], weights[is_kept])


def mark_best(triples: np.ndarray, *preferences: np.ndarray) -> np.ndarray:
    """Whether each row is its triple's first, by the lowest value of one preference after the other."""
    order = np.lexsort((*reversed(preferences), triples))
    is_best = np.zeros(len(triples), dtype=bool)
    is_best[order] = np.diff(triples[order], prepend=-1) != 0
    return is_best
