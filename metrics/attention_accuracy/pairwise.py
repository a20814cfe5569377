"""Attention accuracy, Hu et al. (2021) eq. 14."""

from collections.abc import Sequence
from itertools import chain

import numpy as np


def pairwise_accuracy(weights: Sequence[Sequence[float]], valid: Sequence[Sequence[bool]]) -> dict[str, float]:
    """Per bag, the share of (valid, noisy) pairs in which the valid sentence weighs strictly more, and the share in
    which the two weigh the same. Both are means over the bags that have both kinds of sentence.

    >>> pairwise_accuracy([[0.5, 0.2, 0.3], [0.5, 0.5]], [[False, False, True], [True, False]])
    {'attention_accuracy': 0.25, 'attention_ties': 0.5}
    """
    sizes = [len(bag) for bag in weights]
    if sizes != [len(bag) for bag in valid]:
        raise ValueError("every bag needs as many weights as it has valid flags")
    bags = np.repeat(np.arange(len(sizes)), sizes)
    values = np.fromiter(chain.from_iterable(weights), np.float64)
    is_valid = np.fromiter(chain.from_iterable(valid), bool)
    if np.isnan(values).any():
        raise ValueError("some weights are NaN")
    pairs = np.bincount(bags, is_valid, len(sizes)) * np.bincount(bags, ~is_valid, len(sizes))
    if not pairs.any():
        raise ValueError("attention accuracy needs a bag with both a valid and a noisy sentence")

    # One sort serves all bags: a key orders sentences by bag, then by weight.
    keys = bags * len(values) + np.unique(values, return_inverse=True)[1]
    noisy, keys, bags = np.sort(keys[~is_valid]), keys[is_valid], bags[is_valid]
    below = np.searchsorted(noisy, keys)
    counts = {
        "attention_accuracy": below - np.searchsorted(noisy, bags * len(values)),
        "attention_ties": np.searchsorted(noisy, keys, "right") - below,
    }
    mixed = pairs > 0
    return {
        name: float((np.bincount(bags, count, len(sizes))[mixed] / pairs[mixed]).mean())
        for name, count in counts.items()
    }
