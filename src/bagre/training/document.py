"""Training the method `document`: the trainer for whole documents."""

import logging
import time
from collections import Counter
from typing import Any

import numpy as np
from transformers.trainer_utils import speed_metrics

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
from .held_out import Documents, hold_out_documents, learnt_facts, withhold_repeated_facts
from .trainer import BagTrainer
from .windows import TrainingWindows

logger = logging.getLogger(__name__)

_TOKENS_PER_BAG = 32  # `per_device_train_batch_size` counts bags
_MIN_BAGS_PER_WINDOW = 4
_TOKENS_TO_READ = 2_000_000  # over a whole run
_MIN_EPOCHS = 3
_MAX_EPOCHS = 30
_MIN_ANAPHOR_SHARE = 0.01
_FEW_FACTS = 30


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


class DocumentTrainer(BagTrainer, AveragingTrainer):
    """Trains on windows of labelled documents, and measures the triples that extraction would find in held-out ones."""

    def get_train_dataloader(self) -> TrainingLoader:
        """Batches of windows."""
        return TrainingLoader(self.train_dataset, len(self.train_dataset), self._batch_size, self.args)

    @property
    def _batch_size(self) -> int:
        tokens_per_window = self.train_dataset.tokens / len(self.train_dataset)
        bags_per_window = max(tokens_per_window / _TOKENS_PER_BAG, _MIN_BAGS_PER_WINDOW)
        return max(round(self.args.per_device_train_batch_size / bags_per_window), 1)

    def _prepare_splits(self, train_dataset: Any, eval_dataset: Any) -> tuple[Any, Any]:
        config = self.model.config
        unknown = [name for name in relations_in(train_dataset) if name not in config.relations]
        if unknown:
            raise InputError(f"the documents have relations that the model lacks: {', '.join(unknown):.300}")
        training, validation = hold_out_documents(train_dataset, self.args.validation_share)
        training = withhold_repeated_facts(training, validation)
        self._training_documents = training
        typed_facts = {
            (relation, document.marked.types[head], document.marked.types[tail])
            for document in training
            for head, relation, tail in document.facts
        }
        config.type_pairs = config.relations.with_types(typed_facts, types_in(training)) or None
        self._types = TypeTable(config.relations, allowed_types_of(config.relations))
        # Extraction leaves known facts out, and a model that has trained on one finds it too easily.
        self._known_facts = learnt_facts(training)
        new_facts = len(facts_in(validation) - self._known_facts)
        if not new_facts:
            logger.warning("Every fact of the held-out documents is also in training, so the figures are too high")
            self._known_facts = set()
        elif new_facts < _FEW_FACTS:
            logger.warning("Validation has few new facts (%d), so its figures and the threshold are rough", new_facts)
        config.reads_anaphors = config.reads_anaphors or _has_anaphors(training)
        windows = TrainingWindows(training, self.processing_class, config, self._types)
        if not windows.has_facts():
            raise InputError(
                f"no training fact has both its entities within one window of {config.max_length} tokens: add text "
                "that states the facts, or raise --max_length with an encoder that reads more"
            )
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
