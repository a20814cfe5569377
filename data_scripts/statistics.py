"""What a data set of bags holds."""

from typing import Any

import datasets
import numpy as np

from .columns import list_sizes, relation_counts, sentence_field


def noise_ratios(bags: datasets.Dataset) -> dict[str, float]:
    """Hu eq. 11 and 13, over the sentences that carry `valid`. Empty if none does."""
    valid = sentence_field(bags, "valid")
    if valid.null_count == len(valid):
        return {}
    owners = np.repeat(np.arange(len(bags)), list_sizes(bags, "sentences"))
    judged = np.bincount(owners, valid.is_valid().to_numpy())
    noisy = judged - np.bincount(owners, valid.fill_null(False).to_numpy())
    return {
        "noise_ratio": float(noisy.sum() / judged.sum()),
        "disturbing_ratio": float(((noisy == 0) | (noisy == judged))[judged > 0].mean()),
    }


def bag_statistics(bags: datasets.Dataset) -> dict[str, Any]:
    sizes, labels = list_sizes(bags, "sentences"), list_sizes(bags, "relations")
    counts = relation_counts(bags)
    return {
        "bags": len(bags),
        "sentences": int(sizes.sum()),
        "one_sentence_bags": int((sizes == 1).sum()),
        "largest_bag": int(sizes.max()),
        "na_bags": int((labels == 0).sum()),
        "multi_label_bags": int((labels > 1).sum()),
        "unlabelled_bags": int((labels < 0).sum()),
        "facts": sum(counts.values()),
        **noise_ratios(bags),
        "relations": counts,
    }
