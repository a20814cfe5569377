"""Training the method `document`: the trainer for whole documents."""

import logging
import time
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import xxhash
from transformers.trainer_utils import speed_metrics

from ..corpus.documents import LabelledDocument
from ..data_scripts.digests import digest
from ..evaluation.documents import facts_in, rank_triples
from ..inference.filters import allowed_types_of
from ..inference.windows import TypeTable
from ..modeling import InputError
from ..plots import curve_points
from ..processes import join_processes
from .arguments import default_learning_rate
from .averaging import AveragingTrainer
from .batches import TrainingLoader
from .trainer import BagTrainer
from .windows import TrainingWindows

logger = logging.getLogger(__name__)

_TOKENS_PER_BAG = 32  # `per_device_train_batch_size` counts bags
_MIN_BAGS_PER_WINDOW = 4
_TOKENS_TO_READ = 2_000_000  # over a whole run
_MIN_EPOCHS = 3
_MAX_EPOCHS = 30
_MAX_VALIDATION_DOCUMENTS = 2000
_STEADY_FACTS = 300  # held out, at which F1 varies by about .03 between samples
_MAX_GROWN_SHARE = 0.2
_MIN_ANAPHOR_SHARE = 0.01

Documents = Sequence[LabelledDocument]


def relations_in(documents: Documents) -> dict[str, int]:
    """How many facts each relation has, by name."""
    return dict(sorted(Counter(relation for _, relation, _ in facts_in(documents)).items()))


def types_in(documents: Documents) -> list[str]:
    """The entities' types."""
    return sorted({name for document in documents for name in document.marked.types} - {""})


def _has_anaphors(documents: Documents) -> bool:
    """Whether enough mentions are pronouns or descriptions for a model to learn to read them."""
    flags = [document.marked.is_anaphor for document in documents]
    anaphors = sum(int(each.sum()) for each in flags if each is not None)
    return anaphors >= _MIN_ANAPHOR_SHARE * sum(len(document.marked.spans) for document in documents)


def hold_out_documents(documents: Documents, share: float) -> tuple[Documents, Documents]:
    """Training and validation documents. A hash of the text decides, so that copies stay on one side.

    `share` grows, up to a fifth, where it would hold too few facts for a steady F1. A passage that `align` kept only
    for its facts is no fair sample of the corpus, so it is held out only where there is nothing else.
    """
    draws = np.array([xxhash.xxh3_64_intdigest(document.marked.text.encode()) for document in documents], np.uint64)
    fact_counts = np.array([len(document.facts) for document in documents])
    is_eligible = np.array([not document.is_extra for document in documents])
    if len(np.unique(draws[is_eligible & (fact_counts > 0)])) < 2:
        is_eligible[:] = True
    with_facts = np.unique(draws[is_eligible & (fact_counts > 0)])
    if len(with_facts) < 2:
        raise InputError("too few documents state a fact to hold some out: add text, or choose another --method")
    steady_share = min(_STEADY_FACTS / fact_counts[is_eligible].sum(), _MAX_GROWN_SHARE)
    share = min(max(share, steady_share), _MAX_VALIDATION_DOCUMENTS / is_eligible.sum())
    count = int(np.clip(round(share * len(with_facts)), 1, len(with_facts) - 1))
    is_held = np.isin(draws, draws[is_eligible & (draws < with_facts[count])])
    return list(compress(documents, ~is_held)), list(compress(documents, is_held))


class DocumentTrainer(BagTrainer, AveragingTrainer):
    """Trains on windows of labelled documents, and measures the triples that extraction would find in held-out ones."""

    def get_train_dataloader(self) -> TrainingLoader:
        """Batches of windows."""
        return TrainingLoader(self.train_dataset, len(self.train_dataset), self._batch_size, self.args)

    @property
    def _batch_size(self) -> int:
        bags_per_window = max(
            self.train_dataset.tokens / len(self.train_dataset) / _TOKENS_PER_BAG, _MIN_BAGS_PER_WINDOW
        )
        return max(round(self.args.per_device_train_batch_size / bags_per_window), 1)

    def _prepare_splits(self, train_dataset: Any, eval_dataset: Any) -> tuple[Any, Any]:
        config = self.model.config
        unknown = [name for name in relations_in(train_dataset) if name not in config.relations]
        if unknown:
            raise InputError(f"the documents have relations that the model lacks: {', '.join(unknown):.300}")
        training, validation = hold_out_documents(train_dataset, self.args.validation_share)
        self._training_documents = training
        typed_facts = {
            (relation, document.marked.types[head], document.marked.types[tail])
            for document in training
            for head, relation, tail in document.facts
        }
        config.type_pairs = config.relations.with_types(typed_facts, types_in(training)) or None
        self._types = TypeTable(config.relations, allowed_types_of(config.relations))
        # Extraction leaves known facts out, and a model that has trained on one finds it too easily.
        self._known_facts = facts_in(training)
        if facts_in(validation) <= self._known_facts:
            logger.warning("Every fact of the held-out documents is also in training, so the figures are too high")
            self._known_facts = set()
        config.reads_anaphors = config.reads_anaphors or _has_anaphors(training)
        windows = TrainingWindows(training, self.processing_class, config, self._types)
        logger.info("Training on %s documents, and holding out %s", f"{len(training):,}", f"{len(validation):,}")
        # They are most of a small encoder's weights, and a few hundred documents can only spoil them.
        self.model.get_input_embeddings().requires_grad_(False)
        self._fill_defaults(windows.tokens)
        return windows, validation

    def _fill_defaults(self, tokens: int) -> None:
        encoder = self.model.config.text_config
        if self.args.learning_rate is None:
            self.args.learning_rate = default_learning_rate(encoder.hidden_size, encoder.num_hidden_layers)
        if self.args.num_train_epochs is None:
            self.args.num_train_epochs = int(np.clip(round(_TOKENS_TO_READ / tokens), _MIN_EPOCHS, _MAX_EPOCHS))

    def _describe_data(self) -> dict[str, str]:
        documents = [*self._training_documents, *self.eval_dataset]
        contents = (
            [
                each.marked.text,
                each.marked.spans.tolist(),
                each.marked.types,
                each.entity_ids,
                each.facts,
                each.test_pairs,
            ]
            for each in documents
        )
        return {"training set": digest(contents), "validation set": str(len(self.eval_dataset))}

    def _summarise(self, data: Any) -> dict[str, Any]:
        documents = self._training_documents if data is self.train_dataset else data
        relations = relations_in(documents)
        return {"documents": len(documents), "facts": sum(relations.values()), "relations": relations}

    def _prepare_model(self) -> None:
        """The types were recorded with the split, since they decide which pairs are trained."""

    def _measure(self, bags: Any, prefix: str, calibrate: bool) -> dict[str, float]:
        start, config = time.time(), self.model.config
        ranking = rank_triples(self._make_evaluator().scorer, bags, self._types, self._known_facts, join_processes())
        if calibrate:
            config.threshold = ranking.fit_threshold()
            config.validation_curve = ranking.operating_points()
        metrics = ranking.metrics(config.threshold)
        metrics |= {"threshold": config.threshold, "documents": len(bags), "facts": ranking.facts}
        if metrics.get("unlabelled_triples") and not self.is_in_train:
            logger.info(
                "%s of the held-out triples name an entity that the KB lacks, so it cannot judge them. "
                "Precision is %.2f if they are all wrong, and %.2f without them",
                f"{metrics['unlabelled_triples']:,}",
                metrics["precision"],
                metrics["labelled_precision"],
            )
        self.record.results["validation"] = metrics
        self.record.curves["validation"] = curve_points(ranking)
        self.record.statistics["validation"] = self._summarise(bags)
        return {f"{prefix}_{name}": value for name, value in metrics.items()} | speed_metrics(prefix, start, len(bags))
