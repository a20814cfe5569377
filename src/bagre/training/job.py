"""One whole training run, from file names to a saved model and its results."""

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import datasets
from transformers import PreTrainedConfig, set_seed
from transformers.trainer import TRAINER_STATE_NAME

from ..corpus.documents import LabelledDocument
from ..data_scripts import load_bags
from ..data_scripts.columns import relation_counts
from ..inference.loading import load_model
from ..inference.tokenized import tokenized
from ..kg import EntityVectors
from ..modeling import METHODS, MODEL_CLASSES, BagConfig, BagModel, BagREConfig, InputError
from ..modeling.configuration_bagre import PASSAGE_PADDINGS
from ..modeling.loading import read_config
from ..modeling.methods import check_vectors_given, find_method
from .aligned import can_hold_out, find_bags
from .arguments import BagTrainingArguments, setting
from .document import DocumentTrainer, relations_in, types_in
from .folder import RESULTS, TrainingFolder
from .methods import find_hooks
from .sources import FileArguments, load_document_splits, load_splits
from .splits import check_held_out, shared_pairs
from .trainer import BagTrainer

logger = logging.getLogger(__name__)

# The default methods, where a run has whole documents and where it has only bags.
DOCUMENT_METHOD = "document"
BAG_METHOD = BagREConfig.method
DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_OUTPUT = "out"


@dataclass
class ModelArguments:
    """The flags that say which model to train."""

    model_name_or_path: str = setting(DEFAULT_ENCODER, "An encoder, or a bagre model to train further.")
    method: str | None = setting(
        None, f"Default: {DOCUMENT_METHOD} for a folder from `bagre align`, and else {BAG_METHOD}.", choices=METHODS
    )
    entity_embeddings: str | None = setting(None, "For ka and ce: a folder from `bagre embed`.")
    max_length: int | None = setting(None, "Tokens in a sentence (default 128) or in a passage or window (512).")
    passage_padding: str | None = setting(None, "For passage. Default: sampled.", choices=PASSAGE_PADDINGS)
    fixed_attention: float | None = setting(None, "For att: train with this weight on each bag's valid sentences.")
    classifier_dropout: float | None = setting(None, "Not for passage. Default: 0.1.")
    encoder_dropout: float | None = setting(None, "Default: the encoder's own.")


def train(**flags: Any) -> dict[str, float]:
    """Do what `bagre train` does, and return its results. The keywords are its flags, such as `data_dir`."""
    flags = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in flags.items()}
    model_arguments = ModelArguments(**_take_fields(ModelArguments, flags))
    files = FileArguments(**_take_fields(FileArguments, flags))
    args = BagTrainingArguments(**{"output_dir": DEFAULT_OUTPUT, **flags})
    return run_training(model_arguments, files, args)


def _take_fields(arguments_class: type, flags: dict[str, Any]) -> dict[str, Any]:
    """Remove the flags that are fields of this dataclass, and return them."""
    return {field.name: flags.pop(field.name) for field in fields(arguments_class) if field.name in flags}


def run_training(model_arguments: ModelArguments, files: FileArguments, args: BagTrainingArguments) -> dict[str, float]:
    """Train, or continue the same run if it was stopped. Then test, and save."""
    folder = TrainingFolder(str(args.output_dir), inputs=files.paths().values())
    with folder if args.should_save else nullcontext():
        if args.should_save:
            _check_folder(folder, model_arguments, files, args)
        trainer, test = _make_trainer(model_arguments, files, args)
        trainer.folder = folder
        _complete_record(trainer, model_arguments, files)

        starts_afresh = files.overwrite_output_dir and folder.unfinished_run != trainer.run_description
        trainer.results = trainer.train(args.resume_from_checkpoint or not starts_afresh).metrics
        trainer.results |= _test(trainer, test)
        trainer.save_model()
        if args.should_save:
            folder.finish()
    logger.info("Saved the model in %s", folder.folder)
    return trainer.results


def _check_folder(
    folder: TrainingFolder, arguments: ModelArguments, files: FileArguments, args: BagTrainingArguments
) -> None:
    resume = args.resume_from_checkpoint
    if isinstance(resume, str) and not Path(resume, TRAINER_STATE_NAME).exists():
        raise InputError(f"{resume} is not a whole checkpoint. Without --resume_from_checkpoint, the last one is found")
    if folder.holds_model() and not files.overwrite_output_dir:
        raise InputError(
            f"{folder.folder} already holds a model: choose another --output_dir, or add --overwrite_output_dir"
        )
    source = Path(arguments.model_name_or_path).resolve()
    if source.parent == folder.folder.resolve() and source.name in folder.checkpoints():
        raise InputError(
            f"{source} is a checkpoint that this run would delete: choose another --output_dir, or move it"
        )
    folder.claim_model()
    folder.check([RESULTS])


def _make_trainer(
    arguments: ModelArguments, files: FileArguments, args: BagTrainingArguments
) -> tuple[BagTrainer, datasets.Dataset | None]:
    """The trainer, and the test bags. Those are checked now, so that a leak does not show after hours of training."""
    config = read_config(arguments.model_name_or_path)
    chosen_method = config.method if isinstance(config, BagConfig) else arguments.method
    folder = files.documents_folder()
    if folder and find_method(chosen_method or DOCUMENT_METHOD).reads_documents:
        with args.main_process_first(desc="reading"):
            documents, test = load_document_splits(folder, files)
        if chosen_method or can_hold_out(documents):
            arguments = replace(arguments, method=arguments.method or chosen_method or DOCUMENT_METHOD)
            return _make_document_trainer(arguments, config, files, args, documents, test), test
        logger.info("Too few documents state a fact to hold some out, so %s trains on the bags", BAG_METHOD)

    method = find_method(chosen_method or BAG_METHOD)
    if method.reads_documents:
        logger.warning("This run has only bags, so it teaches %s nothing about facts across sentences", method.name)
    with args.main_process_first(desc="reading"):
        splits = load_splits(files)
    set_seed(args.seed)
    from_data = find_hooks(method.name).choose_settings(splits["train"])
    model = _build_model(arguments, config, list(relation_counts(splits["train"])), from_data)
    trainer = BagTrainer(model, args, splits["train"], splits.get("validation"))
    in_train = trainer.record.pairs_in_train
    in_train["validation"] = shared_pairs(trainer.eval_dataset, trainer.train_dataset)
    if "test" in splits:
        trainer.prepare_to_measure(splits["test"], "test")
        in_train["test"] = shared_pairs(splits["test"], splits["train"])
    return trainer, splits.get("test")


def _make_document_trainer(
    arguments: ModelArguments,
    config: PreTrainedConfig,
    files: FileArguments,
    args: BagTrainingArguments,
    documents: Sequence[LabelledDocument],
    test: datasets.Dataset | None,
) -> DocumentTrainer:
    set_seed(args.seed)
    model = _build_model(arguments, config, list(relations_in(documents)), {"entity_types": types_in(documents)})
    trainer = DocumentTrainer(model, args, documents)  # type: ignore[arg-type]
    if test is None:
        return trainer
    prepared = trainer.prepare_to_measure(test, "test")
    trainer.record.pairs_in_train["test"] = 0  # they are marked in the documents, and so not trained on
    train_file = find_bags(str(files.data_dir), "train")
    if files.test_file and train_file:  # the test file may repeat the corpus under other ids, which marks nothing
        with args.main_process_first(desc="tokenising"):
            bags = tokenized(load_bags(train_file, **files.read_options()), trainer.processing_class)
        check_held_out(model, prepared, "test", bags)
    return trainer


def _build_model(
    arguments: ModelArguments, config: PreTrainedConfig, relations: list[str], from_data: Mapping[str, Any]
) -> BagModel:
    settings = {name: value for name, value in asdict(arguments).items() if value is not None}
    source = settings.pop("model_name_or_path")
    if isinstance(config, BagConfig):
        changed = [name for name, value in settings.items() if getattr(config, name, None) != value]
        if changed:
            raise InputError(f"{source} is a trained model, whose --{changed[0]} is fixed: leave that flag out")
        return load_model(source)[0]

    method = find_method(settings.pop("method", BAG_METHOD))
    vectors_folder = settings.pop("entity_embeddings", None)
    check_vectors_given(method, bool(vectors_folder))
    vectors = EntityVectors.load(vectors_folder) if vectors_folder else None
    if "method" in method.config_class.settings():
        settings["method"] = method.name
    settings |= from_data
    logger.info("Training %s on %s, with %d relations", method.name, source, len(relations))
    return MODEL_CLASSES[method.config_class].from_encoder(source, relations, entity_vectors=vectors, **settings)


def _complete_record(trainer: BagTrainer, arguments: ModelArguments, files: FileArguments) -> None:
    """Add what the card should say, and the trainer cannot know."""
    record = trainer.record
    source = arguments.model_name_or_path
    if isinstance(read_config(source), BagConfig):
        record.flags["model_name_or_path"] = "EARLIER_MODEL" if Path(source).exists() else source
    record.flags["encoder_dropout"] = arguments.encoder_dropout
    record.flags |= files.as_flags(reads_documents=isinstance(trainer, DocumentTrainer))
    record.sources = files.public_names()


def _test(trainer: BagTrainer, test: datasets.Dataset | None) -> dict[str, float]:
    """The test metrics, and how many of the measured pairs also occur in training."""
    in_train = trainer.record.pairs_in_train
    results = {}
    if "validation" in in_train:
        results["eval_pairs_in_train"] = in_train["validation"]
    if test is None:
        return results
    results |= trainer.evaluate(test, metric_key_prefix="test")
    results["test_pairs_in_train"] = in_train["test"]
    logger.info("%s of the %s test pairs also occur in training", f"{in_train['test']:,}", f"{len(test):,}")
    if trainer.record.is_on_documents:
        logger.info("Validation's F1 is the one to expect of `bagre extract`. The test figures are of single sentences")
    return results
