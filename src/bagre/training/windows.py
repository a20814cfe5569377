"""Training batches of document windows, which are altered at random so that the model must read the text."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset

from ..corpus.documents import LabelledDocument
from ..inference.windows import TypeTable
from ..modeling import BagConfig, BagProcessor
from ..modeling.document_inputs import collate_windows
from ..modeling.windows import Window, WindowPairs, cut_windows, pair_mentions
from .batches import Draw

_SWAPPED_SHARE = 0.1  # of the entities
_MASKED_SHARE = 0.08  # of the tokens
# Of the windows. Bags and untyped entities are scored without a type filter, so the model must cope with that.
_UNFILTERED_SHARE = 0.25
_HIDDEN_TYPE_SHARES = (0.0, 0.5, 1.0)  # each in a third of those

Names = list[np.ndarray]  # the ids of each name of one entity, longest first


class TrainingWindows(Dataset):
    """Turns a draw of windows into the model's inputs."""

    def __init__(
        self, documents: Sequence[LabelledDocument], processor: BagProcessor, config: BagConfig, types: TypeTable
    ) -> None:
        self.tokenizer = processor.sentence_tokenizer
        self.mask_id = processor.tokenizer.mask_token_id
        self.relations = config.relations
        self.types = types
        self.windows: list[tuple[Window, LabelledDocument]] = []
        self.names_by_type: defaultdict[str, list[Names]] = defaultdict(list)
        for document in documents:
            is_trainable = document.trainable_pairs()
            for window in cut_windows(document.marked, self.tokenizer, config.reads_anaphors):
                if len(types.pair(window, is_trainable).sizes):
                    self.windows.append((window, document))
                    self._collect_names(window)

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, draw: Draw) -> dict[str, Any]:
        random = np.random.default_rng(draw.seed)
        windows, labels = [], []
        for row in draw.rows.tolist():
            window, document = self.windows[row]
            window = self._mask_tokens(self._swap_names(window, random), random)
            pairs = self._choose_pairs(window, document.trainable_pairs(), random)
            windows.append(pairs)
            labels.append(self._label(pairs, document))
        return collate_windows(windows, self.tokenizer) | {"labels": torch.from_numpy(np.concatenate(labels))}

    def _choose_pairs(self, window: Window, is_trainable: np.ndarray, random: np.random.Generator) -> WindowPairs:
        """Mostly the pairs that the types allow. Some windows have every pair, and may hide some types or all."""
        if random.random() >= _UNFILTERED_SHARE:
            return self.types.pair(window, is_trainable)
        hidden_share = random.choice(_HIDDEN_TYPE_SHARES)
        shown = {name for name in sorted(set(window.types)) if random.random() >= hidden_share}
        window = replace(window, types=[name if name in shown else "" for name in window.types])
        return pair_mentions(window, is_trainable[window.entities[:, None], window.entities])

    def _label(self, pairs: WindowPairs, document: LabelledDocument) -> np.ndarray:
        relations_of = defaultdict(list)
        for head, relation, tail in document.facts:
            relations_of[head, tail].append(relation)
        rows, columns = [], []
        for row, (head, tail) in enumerate(pairs.entity_pairs.tolist()):
            gold = self.relations.gold_labels(relations_of.get((head, tail), ()))
            rows += [row] * len(gold)
            columns += gold
        labels = np.zeros((len(pairs.sizes), len(self.relations.label2id)), dtype=bool)
        labels[rows, columns] = True
        return labels

    def _collect_names(self, window: Window) -> None:
        names = defaultdict(list)
        for row in np.flatnonzero(~window.is_anaphor).tolist():
            start, end = window.spans[row]
            names[int(window.entities[row])].append(window.ids[start:end])
        for entity, own in names.items():
            self.names_by_type[window.types[entity]].append(sorted(own, key=len, reverse=True))

    def _mask_tokens(self, window: Window, random: np.random.Generator) -> Window:
        if self.mask_id is None:
            return window
        is_masked = random.random(len(window.ids)) < _MASKED_SHARE
        return replace(window, ids=np.where(is_masked, self.mask_id, window.ids))

    def _swap_names(self, window: Window, random: np.random.Generator) -> Window:
        """Give some entities the names of others of their type. One that overlaps another mention keeps its own."""
        starts, ends = window.spans.T
        overlaps = ((starts[:, None] < ends) & (starts < ends[:, None])).sum(1) != 1
        free = np.setdiff1d(window.entities[~window.is_anaphor], window.entities[overlaps])
        new_names = {}
        for entity in free[random.random(len(free)) < _SWAPPED_SHARE].tolist():
            candidates = self.names_by_type[window.types[entity]]
            new_names[entity] = candidates[random.integers(len(candidates))]

        pieces, spans = [], window.spans.copy()
        cursor, seen = 0, set()
        for row in np.flatnonzero(np.isin(window.entities, list(new_names)) & ~window.is_anaphor).tolist():
            entity = window.entities[row]
            names = new_names[entity]
            name = names[random.integers(len(names))] if entity in seen else names[0]
            seen.add(entity)
            pieces += [window.ids[cursor : starts[row]], name]
            cursor = ends[row]
            spans[window.spans >= ends[row]] += len(name) - (ends[row] - starts[row])
        ids = np.concatenate([*pieces, window.ids[cursor:]])
        return replace(window, ids=ids, spans=spans) if len(ids) <= self.tokenizer.room else window
