"""The evidence of a method that reads documents: the shortest runs of sentences that support each triple."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..corpus.documents import StoredDocument
from ..corpus.store.scores import PASSAGES, STRETCHES, Evidence
from ..modeling.segments import offsets_within, starts_of
from .pooling import scale_odds
from .support import find_support, mark_best
from .windows import ScoredWindow

# Of the pairs of mentions that weigh at least this share of the best, the closest is shown first.
_NEARLY_AS_WELL = 0.5
# A passage that rests on an anaphor starts at the entity's last name, if that is at most this many sentences back.
_MAX_REACH = 3


class _Candidates(NamedTuple):
    """Pairs of mentions that support a triple. A *reading* is one triple in one window."""

    readings: np.ndarray
    heads: np.ndarray  # among the mentions of the batch
    tails: np.ndarray
    relations: np.ndarray
    scores: np.ndarray  # of the reading
    weights: np.ndarray  # relative to the reading's best

    def take(self, rows: np.ndarray) -> "_Candidates":
        return _Candidates(*(column[rows] for column in self))


class _Layout:
    """The sentences, mentions and entities of some documents, each numbered through all of them."""

    def __init__(self, stored: Sequence[StoredDocument]) -> None:
        texts = [document.marked for document in stored]
        sentence_counts = np.array([len(text.sentence_starts) for text in texts])
        mention_counts = np.array([len(text.spans) for text in texts])
        entity_counts = np.array([len(document.keys) for document in stored])
        self.first_mentions = starts_of(mention_counts)  # [documents]

        # [sentences]; offsets count from the start of a document's text.
        self.documents = np.repeat(np.arange(len(texts)), sentence_counts)
        self.starts = np.concatenate([text.sentence_starts for text in texts])
        self.ends = np.concatenate([np.append(text.sentence_starts[1:], len(text.text)) for text in texts])

        # [mentions]
        self.spans = np.concatenate([text.spans for text in texts])
        self.keys = np.concatenate([document.keys[document.marked.entities] for document in stored])
        self.entities = np.concatenate([text.entities for text in texts])
        self.entities += np.repeat(starts_of(entity_counts), mention_counts)
        own_sentences = [np.searchsorted(text.sentence_starts[1:], text.spans - [0, 1], "right") for text in texts]
        first_sentences = np.repeat(starts_of(sentence_counts), mention_counts)
        self.first_sentences, self.last_sentences = np.concatenate(own_sentences).T + first_sentences
        is_anaphor = np.zeros(len(self.spans), dtype=bool)
        for text, first in zip(texts, self.first_mentions.tolist(), strict=True):
            if text.is_anaphor is not None:
                is_anaphor[first : first + len(text.spans)] = text.is_anaphor
        self._reach_back_to_names(is_anaphor)

    def sentences_of(self, candidates: _Candidates) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last sentence of each candidate's passage."""
        firsts = np.minimum(self.first_sentences[candidates.heads], self.first_sentences[candidates.tails])
        lasts = np.maximum(self.last_sentences[candidates.heads], self.last_sentences[candidates.tails])
        return firsts, lasts

    def _reach_back_to_names(self, is_anaphor: np.ndarray) -> None:
        mentions = np.argsort(self.entities, kind="stable")  # entity after entity, each in the order of the text
        places = np.arange(len(mentions))
        names = mentions[np.maximum.accumulate(np.where(is_anaphor[mentions], 0, places))]
        distances = self.first_sentences[mentions] - self.first_sentences[names]
        is_near = (self.entities[names] == self.entities[mentions]) & ~is_anaphor[names] & (distances <= _MAX_REACH)
        self.first_sentences[mentions[is_near]] = self.first_sentences[names[is_near]]


class PassageFinder:
    """Collects the scored windows of a batch of documents, and gives the passages of their triples."""

    def __init__(self, stored: Sequence[StoredDocument], relations: Sequence[str], threshold: float) -> None:
        self._stored = stored
        self._relations = relations
        self._threshold = np.float64(threshold)  # a plain float would be rounded to the scores' type
        self._layout = _Layout(stored)
        self._candidates: list[_Candidates] = []
        self._reading_count = 0

    def add(self, scored: ScoredWindow) -> None:
        """Keep the window's triples from the threshold up, and the next one, to show when nothing is accepted."""
        if not scored.scores.size:
            return
        is_kept = scored.scores >= self._threshold
        best_rejected = np.where(is_kept, -1, scored.scores).argmax()
        is_kept.flat[best_rejected] = scored.scores.flat[best_rejected] >= 0
        pairs, relations = np.divmod(np.flatnonzero(is_kept), is_kept.shape[1])
        if not len(pairs):
            return
        support = find_support(scored.evidence, scored.pairs.sizes, pairs, relations)
        mentions = scored.pairs.window.mentions[scored.pairs.mention_pairs[support.rows]]
        heads, tails = mentions.T + self._layout.first_mentions[scored.text]
        scores = scored.scores[pairs, relations].astype(np.float64)
        readings = self._reading_count + support.triples
        candidates = _Candidates(
            readings, heads, tails, relations[support.triples], scores[support.triples], support.weights
        )
        self._candidates.append(candidates)
        self._reading_count += len(pairs)

    def tabulate(self) -> Evidence:
        """Each reading's best passage, and the other passages that reach the threshold and overlap no better one."""
        if not self._candidates:
            return Evidence(STRETCHES.empty_table(), PASSAGES.empty_table())
        layout = self._layout
        candidates = _Candidates(*map(np.concatenate, zip(*self._candidates, strict=True)))
        firsts, lasts = layout.sentences_of(candidates)
        lengths = layout.ends[lasts] - layout.starts[firsts]
        is_weak = candidates.weights < _NEARLY_AS_WELL
        is_best = mark_best(candidates.readings, is_weak, lengths, -candidates.weights)
        scores = np.where(is_best, candidates.scores, scale_odds(candidates.scores, candidates.weights))

        # Short passages come before the long ones that merely join them.
        order = np.lexsort((-scores, np.where(is_best, 0, lengths)))
        order = order[(is_best | (scores >= self._threshold))[order]]
        candidates, is_best = candidates._replace(scores=scores).take(order), is_best[order]
        is_repeat = self._overlaps_an_earlier_one(candidates)
        is_kept = is_best | ~is_repeat
        return self._tabulate(candidates.take(is_kept), is_best[is_kept], is_repeat[is_kept])

    def _overlaps_an_earlier_one(self, candidates: _Candidates) -> np.ndarray:
        """Whether each passage shares a sentence with an earlier one of its triple. Rejected ones hide none."""
        layout = self._layout
        firsts, lasts = layout.sentences_of(candidates)
        sizes = lasts - firsts + 1
        owners = np.repeat(np.arange(len(sizes)), sizes)
        sentences = firsts[owners] + offsets_within(sizes)
        pairs = layout.entities[candidates.heads] * len(layout.entities) + layout.entities[candidates.tails]
        _, triples = np.unique(pairs * len(self._relations) + candidates.relations, return_inverse=True)
        is_rejected = candidates.scores < self._threshold
        is_first = mark_best(triples[owners] * len(layout.starts) + sentences, is_rejected[owners])
        return np.bincount(owners[~is_first], minlength=len(sizes)) > 0

    def _tabulate(self, candidates: _Candidates, is_best: np.ndarray, is_repeat: np.ndarray) -> Evidence:
        layout = self._layout
        firsts, lasts = layout.sentences_of(candidates)
        distinct, stretch_rows = np.unique(firsts * len(layout.starts) + lasts, return_inverse=True)
        stretches, starts, lengths = self._cut_stretches(*np.divmod(distinct, len(layout.starts)))
        columns = {
            "head": layout.keys[candidates.heads],
            "relation": pa.array(self._relations).take(candidates.relations),
            "tail": layout.keys[candidates.tails],
            "score": candidates.scores,
            "is_best": is_best,
            "is_repeat": is_repeat,
            "stretch": stretch_rows,
        }
        starts, lengths = starts[stretch_rows], lengths[stretch_rows]
        for role, mentions in (("head", candidates.heads), ("tail", candidates.tails)):
            # A given mention may hold some of the white space that its stretch has lost.
            columns[f"{role}_start"] = (layout.spans[mentions, 0] - starts).clip(0, lengths - 1)
            columns[f"{role}_end"] = (layout.spans[mentions, 1] - starts).clip(1, lengths)
        return Evidence(stretches, pa.table(columns, PASSAGES))

    def _cut_stretches(self, firsts: np.ndarray, lasts: np.ndarray) -> tuple[pa.Table, np.ndarray, np.ndarray]:
        """The runs of sentences without the white space around them, where each then starts, and how long it is."""
        layout = self._layout
        documents = [self._stored[number] for number in layout.documents[firsts].tolist()]
        ends = layout.ends[lasts]
        places = zip(documents, layout.starts[firsts].tolist(), ends.tolist(), strict=True)
        opened = [document.marked.text[start:end].lstrip() for document, start, end in places]
        starts = ends - np.fromiter(map(len, opened), np.int64)
        texts = list(map(str.rstrip, opened))
        columns = {
            "sentence": texts,
            "document": [document.id for document in documents],
            "page": [document.page for document in documents],
            "sentence_start": starts + [document.start for document in documents],
        }
        return pa.table(columns, STRETCHES), starts, np.fromiter(map(len, texts), np.int64)
