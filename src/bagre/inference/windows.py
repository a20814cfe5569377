"""Scoring the pairs of entities in whole documents, a window at a time."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..annotation.spelling import spelling_key
from ..corpus.store.filtering import UNTYPED, TypedRelation
from ..modeling import RelationSet
from ..modeling.document_inputs import collate_windows
from ..modeling.windows import MarkedText, Window, WindowPairs, cut_windows, pair_mentions
from .scorer import Scorer

# Bounds on one call of the model.
_MAX_TOKENS = 8192
_MAX_LOGITS = 2**22


class TypeTable:
    """Which relations may join two types. A type that the table lacks fits anywhere."""

    def __init__(self, relations: RelationSet, allowed: Collection[TypedRelation]) -> None:
        seen = {spelling_key(name) for pairs in relations.type_pairs.values() for pair in pairs for name in pair}
        names = sorted({UNTYPED, *seen, *(name for head, _, tail in allowed for name in (head, tail))})
        self._rows = {name: row for row, name in enumerate(names)}
        self._allowed = np.zeros((len(names), len(names), len(relations)), dtype=bool)
        for head, relation, tail in allowed:
            self._allowed[self._rows[head], self._rows[tail], relations.columns[relation]] = True
        self._has_relation = np.asarray(self._allowed.any(-1))
        self._rows_as_written: dict[str, int] = {}

    def pair(self, window: Window, is_wanted: np.ndarray | None = None) -> WindowPairs:
        """The window's pairs that some relation may join. `is_wanted` narrows them to some entities."""
        types = self._look_up(window.types, window.entities)
        is_possible = self._has_relation[types[:, None], types]
        if is_wanted is not None:
            is_possible &= is_wanted[window.entities[:, None], window.entities]
        return pair_mentions(window, is_possible)

    def relations_of(self, pairs: WindowPairs) -> np.ndarray:
        """`[pairs, relations]`, true where the types allow the relation."""
        heads, tails = (self._look_up(pairs.window.types, entities) for entities in pairs.entity_pairs.T)
        return self._allowed[heads, tails]

    def _look_up(self, types: Sequence[str], entities: np.ndarray) -> np.ndarray:
        names = [types[entity] for entity in entities.tolist()]
        for name in set(names).difference(self._rows_as_written):
            self._rows_as_written[name] = self._rows.get(spelling_key(name), self._rows[UNTYPED])
        return np.array([self._rows_as_written[name] for name in names], dtype=np.int64)


class ScoredWindow(NamedTuple):
    """What a model says of one window's pairs."""

    text: int  # the number of the window's text
    pairs: WindowPairs
    scores: np.ndarray  # [pairs, relations], −1 where the types rule the relation out
    evidence: np.ndarray  # [pairs of mentions, relations]


def score_texts(scorer: Scorer, texts: Iterable[MarkedText], types: TypeTable) -> Iterator[ScoredWindow]:
    """Every window that mentions two entities, in the order of the texts. The types may leave it no pair."""
    waiting: list[tuple[int, WindowPairs]] = []
    tokens = logits = 0
    for number, text in enumerate(texts):
        for window in cut_windows(text, scorer.processor.sentence_tokenizer, scorer.config.reads_anaphors):
            pairs = types.pair(window)
            waiting.append((number, pairs))
            tokens += len(window.ids)
            logits += len(pairs.mention_pairs) * len(scorer.relations)
            if tokens >= _MAX_TOKENS or logits >= _MAX_LOGITS:
                yield from _score_windows(scorer, waiting, types)
                waiting, tokens, logits = [], 0, 0
    if waiting:
        yield from _score_windows(scorer, waiting, types)


def _score_windows(
    scorer: Scorer, numbered: Sequence[tuple[int, WindowPairs]], types: TypeTable
) -> Iterator[ScoredWindow]:
    windows = [pairs for _, pairs in numbered]
    to_score = [pairs for pairs in windows if len(pairs.sizes)]
    all_scores = all_evidence = np.empty((0, len(scorer.relations)), np.float32)
    if to_score:
        output = scorer.score([collate_windows(to_score, scorer.processor.sentence_tokenizer)])
        all_scores, all_evidence = output.scores, output.evidence
    scores = np.split(all_scores, np.cumsum([len(pairs.sizes) for pairs in windows])[:-1])
    evidence = np.split(all_evidence, np.cumsum([len(pairs.mention_pairs) for pairs in windows])[:-1])
    for (number, pairs), own_scores, own_evidence in zip(numbered, scores, evidence, strict=True):
        yield ScoredWindow(number, pairs, np.where(types.relations_of(pairs), own_scores, -1), own_evidence)
