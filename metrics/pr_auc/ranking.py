"""Held-out evaluation of relation extraction: every (bag, relation) is ranked by its score."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

PRECISION_RANKS = (100, 200, 300)


class Ranking:
    """The precision-recall curve, kept only where it moves: at each distinct score of a gold fact, best first.

    Args:
        scores: `[bags, relations]`, without NA.
        gold: Each bag's relations as column indices. An index past the last column is a fact that cannot be found.
    """

    def __init__(self, scores: ArrayLike, gold: Sequence[Sequence[int]]) -> None:
        self.scores = np.asarray(scores, dtype=np.float64)
        if self.scores.ndim != 2 or len(self.scores) != len(gold) or not self.scores.size:
            raise ValueError(
                f"expected a row of scores for each of {len(gold)} bags, got the shape {self.scores.shape}"
            )
        if np.isnan(self.scores).any():
            raise ValueError("some scores are NaN")
        bags = np.repeat(np.arange(len(gold)), [len(relations) for relations in gold])
        relations = np.fromiter(chain.from_iterable(gold), np.int64)
        if not len(relations) or relations.min() < 0:
            raise ValueError("recall needs at least one gold fact, and relations are column indices from 0")
        width = relations.max() + 1
        bags, relations = np.divmod(np.unique(bags * width + relations), width)
        self.facts = len(bags)
        known = relations < self.scores.shape[1]
        self._gold_relations, self._gold_scores = relations[known], self.scores[bags[known], relations[known]]
        self._all, self._true = np.sort(self.scores, axis=None), np.sort(self._gold_scores)

        self.thresholds = np.unique(self._true)[::-1]
        hits, predicted = self._counts(self.thresholds)
        self.precision, self.recall = hits / predicted, hits / self.facts

    def _counts(self, thresholds: ArrayLike, strictly: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """How many gold facts, and how many candidates, score at least (or more than) each threshold."""
        hits, predicted = (
            len(scores) - np.searchsorted(scores, thresholds, "right" if strictly else "left")
            for scores in (self._true, self._all)
        )
        return np.asarray(hits), np.asarray(predicted)

    def average_precision(self) -> float:
        return float(np.diff(self.recall, prepend=0) @ self.precision)

    def trapezoid(self) -> float:
        """The area from the first ranked item on, as OpenNRE reports it."""
        hits, predicted = self._counts(self.thresholds, strictly=True)
        heights = (self.precision + hits / np.maximum(predicted, 1)) / 2
        return float(np.diff(self.recall, prepend=0) @ (heights * (predicted > 0)))

    def precision_at(self, rank: int) -> float:
        """Items tied with the last one count by their share of hits, so that their order does not matter."""
        hits, predicted = self._counts(self._all[-rank])
        sure_hits, sure = self._counts(self._all[-rank], strictly=True)
        return float((sure_hits + (hits - sure_hits) * (rank - sure) / (predicted - sure)) / rank)

    def counts_by_relation(self, threshold: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each column's right predictions, predictions and gold facts."""
        columns = self.scores.shape[1]
        hits = np.bincount(self._gold_relations, self._gold_scores >= threshold, columns)
        return hits, (self.scores >= threshold).sum(0), np.bincount(self._gold_relations, minlength=columns)

    def f1(self, threshold: float) -> tuple[float, float]:
        """Micro and macro F1. The macro mean is over all columns: one without a gold fact counts as zero."""
        hits, predicted, gold = self.counts_by_relation(threshold)
        micro = 2 * hits.sum() / (predicted.sum() + self.facts)
        return float(micro), float((2 * hits / np.maximum(predicted + gold, 1)).mean())

    def best_threshold(self) -> float:
        """The threshold with the highest micro-F1: halfway between the last score accepted and the first rejected."""
        if not len(self.thresholds):
            return float(self._all[-1])
        accepted = self.thresholds[np.argmax(self.precision * self.recall / (self.precision + self.recall))]
        rejected = self._all[max(np.searchsorted(self._all, accepted) - 1, 0)]
        halfway = (accepted + rejected) / 2
        return float(halfway if halfway > rejected else accepted)

    def operating_points(self) -> dict[str, list[float]]:
        """For each whole percent of precision that is reached, and for the best, the lowest threshold that does."""
        best_below = np.maximum.accumulate(self.precision[::-1])[::-1]
        targets = np.minimum(np.arange(101) / 100, best_below.max(initial=0))
        rows = np.unique(np.searchsorted(-best_below, -targets, "right") - 1)[: len(best_below)]
        points = {"threshold": self.thresholds, "precision": self.precision, "recall": self.recall}
        return {name: values[rows].tolist() for name, values in points.items()}

    def metrics(self, threshold: float) -> dict[str, float]:
        metrics = {"auc": self.average_precision(), "auc_trapezoid": self.trapezoid()}
        precisions = {f"p@{rank}": self.precision_at(rank) for rank in PRECISION_RANKS if rank <= self.scores.size}
        metrics |= precisions
        if len(precisions) == len(PRECISION_RANKS):
            metrics["p@m"] = sum(precisions.values()) / len(precisions)
        metrics["micro_f1"], metrics["macro_f1"] = self.f1(threshold)
        metrics["max_micro_f1"], metrics["max_macro_f1"] = self.f1(self.best_threshold())
        return metrics


def ranking_metrics(scores: ArrayLike, gold: Sequence[Sequence[int]], threshold: float = 0.5) -> dict[str, float]:
    """
    >>> metrics = ranking_metrics([[0.9], [0.8], [0.7], [0.6]], [[0], [], [0], []])
    >>> round(metrics["auc"], 4), round(metrics["auc_trapezoid"], 4)
    (0.8333, 0.2917)
    """
    return Ranking(scores, gold).metrics(threshold)
