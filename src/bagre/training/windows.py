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
from .names import NameSwapper, roles_in

_UNLINKED_SHARE = 0.3  # of the anaphors, or a model may learn a fact from them alone
_MASKED_SHARE = 0.15  # of the tokens
# Of the windows. Bags and untyped entities are scored without a type filter, so the model must cope with that.
_UNFILTERED_SHARE = 0.25
_HIDDEN_TYPE_SHARES = (0.0, 0.5, 1.0)  # each in a third of those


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
        self.swapper = NameSwapper()
        for document in documents:
            is_trainable, roles = document.trainable_pairs(), roles_in(document)
            for window in cut_windows(document.marked, self.tokenizer, config.reads_anaphors):
                if len(types.pair(window, is_trainable).sizes):
                    self.windows.append((window, document))
                    self.swapper.collect(window, roles)
        self.tokens = sum(len(window.ids) for window, _ in self.windows)

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, draw: Draw) -> dict[str, Any]:
        random = np.random.default_rng(draw.seed)
        windows, labels = [], []
        for row in draw.rows.tolist():
            window, document = self.windows[row]
            is_trainable = document.trainable_pairs()
            window = self._unlink_anaphors(window, is_trainable, random)
            swapped = self.swapper.swap(window, roles_in(document), random)
            window = self._mask_tokens(swapped if len(swapped.ids) <= self.tokenizer.room else window, random)
            pairs = self._choose_pairs(window, is_trainable, random)
            windows.append(pairs)
            labels.append(self._label(pairs, document))
        return collate_windows(windows, self.tokenizer) | {"labels": torch.from_numpy(np.concatenate(labels))}

    def has_facts(self) -> bool:
        """Whether some window mentions both entities of a fact."""
        for window, document in self.windows:
            present = set(window.entities.tolist())
            if any(head in present and tail in present for head, _, tail in document.facts):
                return True
        return False

    def _unlink_anaphors(self, window: Window, is_trainable: np.ndarray, random: np.random.Generator) -> Window:
        """Leave some anaphors as plain text, unless that would leave no pair."""
        if not window.is_anaphor.any():
            return window
        is_kept = ~window.is_anaphor | (random.random(len(window.mentions)) >= _UNLINKED_SHARE)
        fewer = window.select(is_kept)
        return fewer if len(self.types.pair(fewer, is_trainable).sizes) else window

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
        labels = np.zeros((len(pairs.sizes), len(self.relations.label2id)), dtype=bool)
        for row, (head, tail) in enumerate(pairs.entity_pairs.tolist()):
            for label in self.relations.gold_labels(relations_of.get((head, tail), ())):
                labels[row, label] = True
        return labels

    def _mask_tokens(self, window: Window, random: np.random.Generator) -> Window:
        if self.mask_id is None:
            return window
        is_masked = random.random(len(window.ids)) < _MASKED_SHARE
        return replace(window, ids=np.where(is_masked, self.mask_id, window.ids))
