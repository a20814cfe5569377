"""Keeping measured pairs apart from trained ones."""

import datasets
import numpy as np
import xxhash

from ..data_scripts.columns import list_sizes, pairs
from ..modeling import InputError

_MAX_VALIDATION_PAIRS = 20_000


def hold_out(bags: datasets.Dataset, share: float) -> tuple[datasets.Dataset, datasets.Dataset]:
    """Training and validation bags, with (a, b) and (b, a) on one side and the same share of NA on both.

    A hash of the ids decides, not the seed, so that every method and seed is validated on the same pairs.
    """
    hashes = [xxhash.xxh3_64_intdigest("\t".join(sorted(pair)).encode()) for pair in pairs(bags)]
    distinct, groups = np.unique(np.array(hashes, dtype=np.uint64), return_inverse=True)
    has_relation = np.bincount(groups, list_sizes(bags, "relations") > 0) > 0
    if has_relation.sum() < 2:
        raise InputError("too few pairs with a relation to hold some out: add data, or give a validation file")
    share = min(share, _MAX_VALIDATION_PAIRS / len(distinct))
    related, unrelated = np.flatnonzero(has_relation), np.flatnonzero(~has_relation)
    related_count = min(max(round(share * len(related)), 1), len(related) - 1)
    held = np.isin(groups, [*related[:related_count], *unrelated[: round(share * len(unrelated))]])
    training, validation = (bags.select(np.flatnonzero(side), keep_in_memory=True) for side in (~held, held))
    return training, validation


def shared_pairs(bags: datasets.Dataset, training: datasets.Dataset) -> int:
    """How many of the bags' ordered pairs also occur in training."""
    return len(set(pairs(bags)).intersection(pairs(training)))
