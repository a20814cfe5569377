"""One score for a triple from the scores of all the windows that mention both its entities.

The maximum would grow with the number of windows, until any pair that is mentioned often enough is a triple. Here a
score counts in full only if a fair share of the windows reach it, and otherwise its odds shrink with the root of that
share. Extraction and training's validation both use this rule.
"""

import numpy as np

from ..modeling.segments import offsets_within, starts_of

# A fact is often stated in only some of the windows that mention its entities. One in this many costs it nothing.
WINDOWS_PER_STATEMENT = 3


def scale_odds(scores: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """The scores whose odds are these scores' odds times the factors, which lie above 0 and up to 1.

    >>> scale_odds(np.array([0.8, 0.8]), np.array([1, 0.25])).round(3).tolist()
    [0.8, 0.5]
    """
    return np.minimum(scores * factors / (1 - scores * (1 - factors)), scores)


def pool_windows(scores: np.ndarray, sizes: np.ndarray, window_counts: np.ndarray) -> np.ndarray:
    """`max_k odds_k · sqrt(min(1, c k / n))` as a score, where `odds_k` are those of the k-th best of `n` windows.

    No window can lift the result above its own score. So leaving out the windows below a threshold changes no result
    that reaches it.

    Args:
        scores: `[rows]` or `[rows, relations]`. The rows of one pair follow each other, in any order.
        sizes: `[pairs]`, how many rows each pair has.
        window_counts: `[pairs]`, how many windows mention it, with those that have no row.

    >>> pool_windows(np.array([0.8, 0.8, 0.999]), np.array([1, 1, 1]), np.array([3, 1000, 1000])).round(2).tolist()
    [0.8, 0.18, 0.98]
    """
    if not len(sizes):
        return scores
    by_row = (-1,) + (1,) * (scores.ndim - 1)
    pairs = np.repeat(np.arange(len(sizes)), sizes)
    order = np.lexsort((-scores, np.broadcast_to(pairs.reshape(by_row), scores.shape)), axis=0)
    best_first = np.take_along_axis(scores, order, axis=0)
    shares = (offsets_within(sizes) + 1) / window_counts[pairs]
    # Without the root, this is Simes's rule for combining tests, which loses a plain statement among a few hundred.
    factors = np.sqrt(np.minimum(WINDOWS_PER_STATEMENT * shares, 1))
    return np.maximum.reduceat(scale_odds(best_first, factors.reshape(by_row)), starts_of(sizes))
