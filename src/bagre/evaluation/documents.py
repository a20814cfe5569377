"""Measuring a model on held-out documents, with the figures that `bagre evaluate --gold` would give for them."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..corpus.documents import LabelledDocument
from ..data_scripts.schema import Triple
from ..inference.pooling import pool_windows
from ..inference.scorer import Scorer
from ..inference.windows import TypeTable, score_texts
from ..metrics import Ranking
from ..modeling.segments import rows_of
from ..processes import Processes

_RULED_OUT = -1  # in place of a score
# The threshold is fitted on F1 averaged over its neighbours, as far as this share of the spread of the facts' logits.
_SMOOTHING = 0.2
_MIN_FACTS_TO_SMOOTH = 20
_THRESHOLDS_TRIED = 500


class TripleRanking(Ranking):
    """Every triple that extraction would consider. A row is an ordered pair, and the last takes the missed facts.

    Only the pairs whose entities the KB or the annotation knows are ranked. A triple about another entity may well be
    true, and a threshold that avoided those would lose the new facts that extraction is for.

    Args:
        is_labelled: `[rows]`, whether both entities are known.
    """

    def __init__(self, scores: np.ndarray, gold: Sequence[Sequence[int]], is_labelled: np.ndarray) -> None:
        super().__init__(scores[is_labelled], list(compress(gold, is_labelled)))
        self.unlabelled_scores = scores[~is_labelled]

    def fit_threshold(self) -> float:
        """The threshold around which F1 is highest.

        The single best one fits the chance order of a few triples. It does worse on new documents, and its own F1
        promises too much. The threshold lies halfway between two scores, so that it has a margin where validation is
        easy, and is above 0 where validation has no wrong triple.
        """
        best = self._smooth_best_threshold()
        is_accepted = self.scores >= max(best, 0)
        lowest_accepted = float(self.scores.min(initial=1, where=is_accepted))
        highest_rejected = float(self.scores.max(initial=0, where=~is_accepted))
        halfway = (lowest_accepted + highest_rejected) / 2
        return halfway if np.float32(halfway) > highest_rejected else lowest_accepted

    def _smooth_best_threshold(self) -> float:
        hit_scores = self.scores[self.gold_mask()]
        hit_logits = _logits(hit_scores)
        if len(hit_logits) < _MIN_FACTS_TO_SMOOTH or np.ptp(hit_logits) == 0:
            return self.best_threshold()
        width = _SMOOTHING * hit_logits.std()
        logits = np.linspace(hit_logits.min() - 5 * width, hit_logits.max(), _THRESHOLDS_TRIED)
        thresholds = 1 / (1 + np.exp(-logits))
        hits, predicted = self._count(thresholds)
        kernel = np.exp(-0.5 * ((logits[:, None] - logits) / width) ** 2)
        smoothed_f1 = kernel @ (2 * hits / (predicted + self.facts)) / kernel.sum(1)
        return float(thresholds[smoothed_f1.argmax()])

    def metrics(self, threshold: float) -> dict[str, float]:
        """`precision`, `recall` and `f1`, and then the figures of any ranking.

        In the first three, a triple about an unknown entity counts as wrong, as it would with the KB as `--gold`.
        Where there are such entities, `labelled_precision` is the precision without them.
        """
        hits, predicted, _ = self.counts_by_relation(threshold)
        unlabelled = int((self.unlabelled_scores >= threshold).sum())
        hit_count, triple_count = int(hits.sum()), int(predicted.sum()) + unlabelled
        figures = {
            "precision": hit_count / max(triple_count, 1),
            "recall": hit_count / self.facts,
            "f1": 2 * hit_count / (triple_count + self.facts),
            "facts_not_reached": len(self.gold[-1]),
        }
        if len(self.unlabelled_scores):
            figures["unlabelled_triples"] = unlabelled
            figures["labelled_precision"] = hit_count / max(triple_count - unlabelled, 1)
        return figures | super().metrics(threshold)


class _WindowScores(NamedTuple):
    pairs: np.ndarray  # [pairs], each as its head's number times the number of entities, plus its tail's
    scores: np.ndarray  # [pairs, relations]


def facts_in(documents: Sequence[LabelledDocument]) -> set[Triple]:
    """The documents' facts, by their entities' ids."""
    facts = {fact for document in documents for fact in document.facts_out_of_reach}
    for document in documents:
        ids = document.entity_ids
        facts.update((ids[head], relation, ids[tail]) for head, relation, tail in document.facts)
    return facts


def rank_triples(
    scorer: Scorer, documents: Sequence[LabelledDocument], types: TypeTable, known: set[Triple], processes: Processes
) -> TripleRanking:
    """Rank every triple that extraction would consider, apart from the `known` ones.

    Windows are pooled as in extraction. A fact that no window holds, or that the types rule out, is missed.
    """
    is_labelled: dict[str, bool] = {}
    for document in documents:
        is_labelled.update(zip(document.entity_ids, document.is_labelled.tolist(), strict=True))
    numbers = {entity_id: number for number, entity_id in enumerate(is_labelled)}
    share = documents[processes.rank :: processes.count]
    relations = scorer.relations
    pairs, scores = _pool(processes.gather(_score_windows(scorer, share, types, numbers)))
    scores = np.vstack([scores, np.full(len(relations), _RULED_OUT, scores.dtype)])
    heads, tails = np.divmod(pairs, len(numbers))
    row_of = {pair: row for row, pair in enumerate(zip(heads.tolist(), tails.tolist(), strict=True))}

    def locate(fact: Triple) -> tuple[int, int] | None:
        head, relation, tail = fact
        row = row_of.get((numbers.get(head), numbers.get(tail)))
        return None if row is None or relation not in relations else (row, relations.columns[relation])

    for known_place in filter(None, map(locate, known)):
        scores[known_place] = _RULED_OUT
    gold: list[list[int]] = [[] for _ in scores]
    for place in map(locate, sorted(facts_in(documents) - known)):
        if place is None or scores[place] < 0:
            gold[-1].append(len(relations) + len(gold[-1]))
        else:
            gold[place[0]].append(place[1])
    labelled_entities = np.array(list(is_labelled.values()))
    return TripleRanking(scores, gold, np.append(labelled_entities[heads] & labelled_entities[tails], True))


def _score_windows(
    scorer: Scorer, documents: Sequence[LabelledDocument], types: TypeTable, numbers: dict[str, int]
) -> list[_WindowScores]:
    entities = [np.array([numbers[entity_id] for entity_id in document.entity_ids]) for document in documents]
    windows = [_WindowScores(np.empty(0, np.int64), np.empty((0, len(scorer.relations)), np.float32))]
    for window in score_texts(scorer, (document.marked for document in documents), types):
        heads, tails = entities[window.text][window.pairs.entity_pairs.T]
        windows.append(_WindowScores(heads * len(numbers) + tails, window.scores))
    return windows


def _pool(windows: Sequence[_WindowScores]) -> _WindowScores:
    """A row for each distinct pair."""
    pairs, scores = map(np.concatenate, zip(*windows, strict=True))
    order = np.argsort(pairs)
    distinct, first_rows, sizes = np.unique(pairs, return_index=True, return_counts=True)
    pooled = scores[first_rows]
    repeated = np.flatnonzero(sizes > 1)  # most pairs have one window, and pooling sorts the scores
    pooled[repeated] = pool_windows(scores[order[rows_of(repeated, sizes)]], sizes[repeated], sizes[repeated])
    return _WindowScores(distinct, pooled)


def _logits(scores: np.ndarray) -> np.ndarray:
    """Finite even for a score that float32 has rounded to 0 or 1."""
    margin = float(np.finfo(np.float32).eps)
    inside = scores.clip(margin, 1 - margin)
    return np.log(inside / (1 - inside))
