"""The `Trainer` for bags."""

import json
import logging
import math
import os
import time
from collections.abc import Mapping
from functools import partial
from typing import Any

import datasets
import numpy as np
import pyarrow.compute as pc
import torch
from datasets.fingerprint import Hasher
from transformers import EvalPrediction
from transformers.trainer_utils import PredictionOutput, TrainOutput, denumpify_detensorize, speed_metrics

from ..backends.precision import describe_device
from ..data_scripts import bag_statistics
from ..data_scripts.columns import column, list_sizes, type_pairs
from ..evaluation.checks import check_leaks, labelled, report_unknown_relations
from ..evaluation.evaluator import Evaluator, ScoredBags
from ..evaluation.hints import explain_low_score
from ..hub.cards import RunRecord
from ..inference.batches import score_batches
from ..inference.scorer import Collator, Scorer
from ..inference.tokenized import Bags, content_key, tokenized
from ..modeling import BagProcessor, InputError, RelationSet
from ..modeling.adapters import adapter_settings, unwrap_adapters
from ..plots import curve_points
from ..processes import join_processes
from .arguments import BagTrainingArguments
from .batches import TrainingBatches, TrainingLoader
from .checkpoints import CheckpointSchedule
from .folder import TrainingFolder
from .guards import check_entity_vectors, check_training_relations
from .methods import find_hooks
from .optimizing import OptimizingTrainer
from .saving import SavingTrainer
from .splits import check_held_out, hold_out

logger = logging.getLogger(__name__)

_MODEL_FLAGS = ("max_length", "passage_padding", "fixed_attention", "classifier_dropout")


class BagTrainer(SavingTrainer, OptimizingTrainer):
    """Trains on bags, keeps the weights that do best on validation, and fits the model's threshold there.

    Args:
        model: From `from_encoder` or `from_pretrained`. It may have PEFT adapters.
        train_dataset: From `load_bags`, or a list of bag records.
        eval_dataset: The same. Without it, pairs are held out from `train_dataset`.
        processing_class: By default, the model's processor.
        data_collator: Turns a list of bag records, which have `input_ids`, into the model's inputs with `labels`.
        kwargs: Those of `Trainer`. `compute_metrics` gets `[bags, labels]` scores and true labels.
    """

    train_dataset: Any  # tokenised bags, or what a subclass prepares
    eval_dataset: Any

    def __init__(
        self,
        model: torch.nn.Module,
        args: BagTrainingArguments | None = None,
        train_dataset: Bags | None = None,
        eval_dataset: Bags | None = None,
        processing_class: BagProcessor | None = None,
        data_collator: Collator | None = None,
        **kwargs: Any,
    ) -> None:
        args = args or BagTrainingArguments()
        if not isinstance(args, BagTrainingArguments):
            raise InputError("BagTrainer takes BagTrainingArguments, which accept all that TrainingArguments do")
        if not kwargs.get("compute_metrics") or str(args.metric_for_best_model).removeprefix("eval_") == "loss":
            args.check_selection_metric()
        self.args = args
        self.model = unwrap_adapters(model)
        self.processing_class = processing_class or BagProcessor.for_model(self.model)
        self.hooks = find_hooks(self.model.config.method)
        self.folder = TrainingFolder(str(args.output_dir))
        self.record = RunRecord()
        self._custom_collator = data_collator

        training, validation = self._prepare_splits(train_dataset, eval_dataset)
        if training is not None and not isinstance(training, datasets.Dataset):
            _refuse_options_of_bags(
                eval_dataset=eval_dataset, data_collator=data_collator, compute_metrics=kwargs.get("compute_metrics")
            )
        args.fill_defaults(self.model.config.text_config, 1 if training is None else len(training))
        own_collator = partial(self.processing_class.collate, relations=self.model.config.relations, training=True)
        super().__init__(
            self.model,
            args,
            data_collator=data_collator or own_collator,  # type: ignore[arg-type]
            train_dataset=training,
            eval_dataset={} if validation is None else validation,
            processing_class=self.processing_class,
            **kwargs,
        )
        if training is not None:
            self.run_description = self._describe_run()
            self.add_callback(CheckpointSchedule())
            self.record = self._start_record(has_validation_file=eval_dataset is not None)

    def train(self, resume_from_checkpoint: str | bool | None = None, *args: Any, **kwargs: Any) -> TrainOutput:
        """Train. `resume_from_checkpoint=True` continues from the last checkpoint in `output_dir`, if there is one.

        The returned metrics include those of the chosen weights on validation, at the fitted threshold.
        """
        if self.train_dataset is None:
            raise InputError("BagTrainer needs a train_dataset to train")
        with self._owning_checkpoints():
            checkpoint = self._begin(resume_from_checkpoint)
            logger.info("Training on %s in %s", describe_device(self.args.device), self.args.dtype)
            self._prepare_model()
            try:
                output = super().train(checkpoint, *args, **kwargs)
            finally:  # accelerate has put the model's `forward` under autocast, which must not outlast this run
                self.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False)
        output.metrics.update(self._measure(self.eval_dataset, "eval", calibrate=True))
        return output

    def evaluate(  # type: ignore[override]
        self,
        eval_dataset: Bags | Mapping[str, Bags] | None = None,
        ignore_keys: list[str] | None = None,
        metric_key_prefix: str = "eval",
    ) -> dict[str, float]:
        """Measure the model on these bags, on each of several named sets, or on validation."""
        if isinstance(eval_dataset, Mapping):
            results = (self.evaluate(bags, None, f"{metric_key_prefix}_{name}") for name, bags in eval_dataset.items())
            return {name: value for metrics in results for name, value in metrics.items()}
        if eval_dataset is None:
            # While training goes on, F1 is reported at the threshold that these weights would end with.
            metrics = self._measure(self.eval_dataset, metric_key_prefix, calibrate=self.is_in_train)
        else:
            metrics = self._measure_bags(self.prepare_to_measure(eval_dataset, metric_key_prefix), metric_key_prefix)
        self.log(metrics)
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def predict(  # type: ignore[override]
        self, test_dataset: Bags, ignore_keys: list[str] | None = None, metric_key_prefix: str = "test"
    ) -> PredictionOutput:
        """`[bags, labels]` scores. Where every bag is labelled, also the true labels and the metrics."""
        bags = self._tokenize(test_dataset)
        evaluator = self._make_evaluator()
        label_counts = list_sizes(bags, "relations")
        if (label_counts < 0).any() or not label_counts.any():
            batches = score_batches(evaluator.scorer, bags, evaluator.batch_size, evaluator.show_progress)
            return PredictionOutput(np.concatenate([scores.by_label["scores"] for _, scores in batches]), None, {})
        check_leaks(self.model, bags, metric_key_prefix, self.args.allow_leaked_pairs)
        scored = evaluator.score(bags)
        metrics = evaluator.measure(bags, scored)[0] | self._custom_metrics(bags, scored)
        prefixed = {f"{metric_key_prefix}_{name}": value for name, value in metrics.items()}
        return PredictionOutput(scored.by_label["scores"], self._true_labels(bags), prefixed)

    def prepare_to_measure(self, bags: Bags, split: str) -> datasets.Dataset:
        """Tokenise bags that are to be measured, and refuse them if their figures would be inflated."""
        prepared = labelled(self._tokenize(bags), f"the {split} set")
        check_leaks(self.model, prepared, split, self.args.allow_leaked_pairs)
        if split == "test" and isinstance(self.train_dataset, datasets.Dataset):
            check_held_out(self.model, prepared, split, self.train_dataset)
            check_held_out(self.model, prepared, split, self.eval_dataset, "validation")
        report_unknown_relations(prepared, self.model.config.relations, f"the {split} set")
        return prepared

    def get_train_dataloader(self) -> TrainingLoader:
        """Batches of whole bags."""
        augmentation = self.hooks.augment(self.processing_class, self.train_dataset)
        batches = TrainingBatches(
            self.train_dataset, self.processing_class, self.data_collator, self.args.max_bag_size, augmentation
        )
        return TrainingLoader(batches, len(batches), self._batch_size, self.args)

    @property
    def _batch_size(self) -> int:
        """Rows of `train_dataset` in one process's batch."""
        return self.args.per_device_train_batch_size

    def _last_step(self) -> int:
        if self.args.max_steps > 0:
            return self.args.max_steps
        rows_per_step = self._batch_size * self.args.world_size * self.args.gradient_accumulation_steps
        return math.ceil((self.args.num_train_epochs or 0) * math.ceil(len(self.train_dataset) / rows_per_step))

    def _prepare_splits(
        self, train_dataset: Bags | None, eval_dataset: Bags | None
    ) -> tuple[datasets.Dataset | None, datasets.Dataset | None]:
        validation = None if eval_dataset is None else labelled(self._tokenize(eval_dataset), "the validation set")
        if train_dataset is None:
            return None, validation
        training = labelled(self._tokenize(train_dataset), "the training set")
        check_training_relations(self.model, training)
        self.hooks.check(self.model, training)
        if validation is None:
            training, validation = hold_out(training, self.args.validation_share)
            logger.info("No validation set: holding out %s of the training bags", f"{len(validation):,}")
        else:
            check_held_out(self.model, validation, "validation", training)
        check_entity_vectors(self.model, training)
        check_leaks(self.model, validation, "validation", self.args.allow_leaked_pairs)
        return training, validation

    def _tokenize(self, bags: Bags) -> datasets.Dataset:
        with self.args.main_process_first(desc="tokenising"):
            return tokenized(bags, self.processing_class)

    def _begin(self, resume_from_checkpoint: str | os.PathLike | bool | None) -> str | None:
        """Claim the output folder, and return the checkpoint to continue from."""
        checkpoint = None
        if self.args.should_save:
            if resume_from_checkpoint is True:
                checkpoint = self.folder.last_checkpoint(self.run_description)
            elif resume_from_checkpoint:
                checkpoint = os.fspath(resume_from_checkpoint)
            self.folder.begin(self.run_description, checkpoint, self._last_step())
        checkpoint = join_processes().from_main(checkpoint)
        if checkpoint:
            logger.info("Continuing from %s", checkpoint)
        return checkpoint

    def _start_record(self, has_validation_file: bool) -> RunRecord:
        config = self.model.config
        has_bags = isinstance(self.train_dataset, datasets.Dataset)
        flags = {
            "data_dir": None if has_bags else "ALIGNED_FOLDER",
            "train_file": "TRAIN" if has_bags else None,
            "validation_file": "VALIDATION" if has_validation_file else None,
            "entity_embeddings": None if self.model.entities is None else "VECTORS",
            "model_name_or_path": config.text_config.name_or_path or "ENCODER",
            "method": config.method,
        }
        flags |= {name: getattr(config, name) for name in config.settings() if name in _MODEL_FLAGS}
        statistics = {"train": self._summarise(self.train_dataset)}
        return RunRecord(flags | self.args.as_flags(), statistics, processes=self.args.world_size)

    def _describe_run(self) -> dict[str, Any]:
        """What a checkpoint must have in common with this run to be continued by it."""
        config, entities = self.model.config, self.model.entities
        encoder_config = config.text_config.to_dict() | {"transformers_version": ""}
        trained = [name for name, parameter in self.model.named_parameters() if parameter.requires_grad]
        description = self.args.decisive() | {
            "method": config.method,
            **self.model.settings,
            "encoder": Hasher.hash([config.name_or_path, encoder_config]),
            "set of trained weights": Hasher.hash(trained),
            "adapter": Hasher.hash(adapter_settings(self.model)),
            "entity_embeddings": entities and Hasher.hash(entities.vectors.cpu().numpy()),
            **self._describe_data(),
        }
        return json.loads(json.dumps(description, default=str))

    def _describe_data(self) -> dict[str, str]:
        return {"training set": content_key(self.train_dataset), "validation set": content_key(self.eval_dataset)}

    def _summarise(self, data: Any) -> dict[str, Any]:
        return bag_statistics(data)

    def _prepare_model(self) -> None:
        report_unknown_relations(self.eval_dataset, self.model.config.relations, "the validation set")
        self._record_type_pairs()
        self.hooks.initialise(self.model, self.train_dataset)

    def _record_type_pairs(self) -> None:
        splits = self.train_dataset, self.eval_dataset
        typed_facts = {typed for bags in splits for typed in type_pairs(bags)}
        all_types = {name for bags in splits for name in _entity_types(bags)}
        self.model.config.type_pairs = self.model.config.relations.with_types(typed_facts, all_types) or None

    def _make_evaluator(self) -> Evaluator:
        collator = self._custom_collator and partial(
            _collate_to_score, self._custom_collator, self.model.config.relations
        )
        scorer = Scorer(self.model, self.processing_class, self.args.dtype, collator=collator)
        return Evaluator(
            scorer,
            self.args.eval_batch_size,
            show_progress=not self.args.disable_tqdm,
            split_by_validity=not self.is_in_train,
        )

    def _measure(self, validation: Any, prefix: str, calibrate: bool) -> dict[str, float]:
        """The metrics on validation. With `calibrate`, the threshold is fitted there first."""
        return self._measure_bags(validation, prefix, calibrate)

    def _measure_bags(self, bags: datasets.Dataset, prefix: str, calibrate: bool = False) -> dict[str, float]:
        start = time.time()
        evaluator = self._make_evaluator()
        scored = evaluator.score(bags, self.hooks.calibration_outputs if calibrate else ())
        if calibrate:
            self.hooks.calibrate(self.model, scored)
            ranking = scored.rank()
            self.model.config.threshold = ranking.best_threshold()
            self.model.config.validation_curve = ranking.operating_points()
        metrics, ranking = evaluator.measure(bags, scored)
        if not self.is_in_train:
            explain_low_score(evaluator.scorer, bags, metrics)

        split = "validation" if bags is self.eval_dataset else prefix
        self.record.results[split] = metrics
        self.record.curves[split] = curve_points(ranking)
        self.record.statistics[split] = bag_statistics(bags)
        every_metric = metrics | self._custom_metrics(bags, scored)
        prefixed = {f"{prefix}_{name.removeprefix(f'{prefix}_')}": value for name, value in every_metric.items()}
        return prefixed | speed_metrics(prefix, start, len(bags))

    def _custom_metrics(self, bags: datasets.Dataset, scored: ScoredBags) -> dict[str, float]:
        if self.compute_metrics is None:
            return {}
        scores, labels = scored.by_label["scores"], self._true_labels(bags)
        if self.preprocess_logits_for_metrics is not None:
            scores = self.preprocess_logits_for_metrics(torch.from_numpy(scores), torch.from_numpy(labels)).numpy()
        last_batch = {"compute_result": True} if self.args.batch_eval_metrics else {}
        return denumpify_detensorize(self.compute_metrics(EvalPrediction(scores, labels), **last_batch))

    def _true_labels(self, bags: datasets.Dataset) -> np.ndarray:
        """`[bags, labels]`. A bag whose relations the model all lacks has no true label."""
        relations = self.model.config.relations
        labels = np.zeros((len(bags), len(relations.label2id)), dtype=np.int64)
        for row, names in zip(labels, column(bags, "relations").to_pylist(), strict=True):
            known = [name for name in names if name in relations]
            if known or not names:
                row[relations.gold_labels(known)] = 1
        return labels


def _refuse_options_of_bags(**options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{name} is for training on bags, and a run on documents cannot use it: leave it out")


def _entity_types(bags: datasets.Dataset) -> set[str]:
    columns = (pc.struct_field(column(bags, role), "type") for role in ("head", "tail"))
    return {name for types in columns for name in types.unique().drop_null().to_pylist()}


def _collate_to_score(collator: Collator, relations: RelationSet, bags: list[dict[str, Any]]) -> Mapping[str, Any]:
    """A user's collator makes labels, which scoring ignores. So it gets no missing or unknown ones to fail on."""
    known = [[name for name in bag["relations"] or () if name in relations] for bag in bags]
    return collator([bag | {"relations": names} for bag, names in zip(bags, known, strict=True)])
