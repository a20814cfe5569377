"""Where a run's data comes from: files, an aligned folder, a benchmark, a Hub data set, or the sample."""

import logging
from dataclasses import dataclass
from pathlib import Path

import datasets

from .. import sample
from ..corpus.documents import LabelledDocument
from ..data_scripts import load_bags, load_benchmark
from ..data_scripts.builders import BENCHMARKS
from ..data_scripts.columns import pairs
from ..data_scripts.options import ReadOptions, parse_columns
from ..data_scripts.schema import SPLITS
from ..evaluation.checks import labelled
from ..modeling import InputError
from .aligned import find_bags, has_documents, load_documents
from .arguments import setting
from .held_out import withhold_pairs
from .splits import shared_pairs

logger = logging.getLogger(__name__)


@dataclass
class FileArguments:
    """The flags that say which data to train and measure on, and how to read them."""

    train_file: str | None = setting(None, "Bags in any supported format. Default: the built-in sample.")
    validation_file: str | None = setting(None, "Chooses the weights and the threshold. Default: held-out pairs.")
    test_file: str | None = setting(None, "Measured once, at the end.")
    dataset_name: str | None = setting(None, f"One of {', '.join(BENCHMARKS)}, or a Hub data set of bags.")
    dataset_config_name: str | None = setting(None, "For bagrel: the training set. Default: nr1-2_dr0.")
    data_dir: str | None = setting(None, "A folder from `bagre align`, or of --dataset_name's files.")
    column: list[str] | None = setting(None, "FIELD=HEADING: the column that holds a field.", action="extend")
    na_label: list[str] | None = setting(None, "A label that means no relation.", action="extend")
    overwrite_output_dir: bool = setting(False, "Replace a finished model, and drop another run's checkpoints.")

    def paths(self) -> dict[str, str | Path]:
        """The splits that come from a file, and not from `dataset_name`."""
        files = {"train": self.train_file, "validation": self.validation_file, "test": self.test_file}
        given: dict[str, str | Path] = {split: path for split, path in files.items() if path is not None}
        if self.dataset_name:
            return given
        if self.dataset_config_name:
            raise InputError("--dataset_config_name needs a --dataset_name")
        if self.data_dir:
            aligned = {split: Path(self.data_dir, f"{split}.jsonl").expanduser() for split in SPLITS}
            paths = {split: path for split, path in aligned.items() if path.exists()} | given
            if "train" not in paths:
                raise InputError(f"{self.data_dir} has no train.jsonl from `bagre align`. Is --dataset_name missing?")
            return paths
        if given and "train" not in given:
            raise InputError("--validation_file and --test_file need a --train_file")
        return given or {"train": sample.TRAIN, "validation": sample.VALIDATION, "test": sample.TEST}

    def documents_folder(self) -> str | None:
        """The aligned folder, if it has documents and no bags were named to train or validate on in their place."""
        if not self.data_dir or self.dataset_name or self.train_file or self.validation_file:
            return None
        return self.data_dir if has_documents(self.data_dir) else None

    @property
    def uses_sample(self) -> bool:
        """Whether no data was named, so that the run takes the built-in sample."""
        return not (self.train_file or self.dataset_name or self.data_dir)

    def read_options(self) -> ReadOptions:
        """How the files are to be read."""
        return ReadOptions(column=parse_columns(self.column or ()), na_label=self.na_label)

    def public_names(self) -> dict[str, str]:
        """What a card may call each split's data."""
        if self.uses_sample:
            return dict.fromkeys(SPLITS, "bagre's fictional, model-written sample")
        if not self.dataset_name or Path(self.dataset_name).exists():
            return {}
        from_files = set(self.paths())
        if "train" in from_files:  # validation may be held out from it
            from_files.add("validation")
        name = f"{self.dataset_name} {self.dataset_config_name or ''}".strip()
        return {split: name for split in SPLITS if split not in from_files}

    def as_flags(self, reads_documents: bool) -> dict[str, str | list[str] | None]:
        """These flags for a card, with capitals in place of local paths."""
        paths = {} if self.uses_sample else self.paths()
        if reads_documents:
            paths = {"test": self.test_file} if self.test_file else {}
        flags: dict[str, str | list[str] | None] = {
            f"{split}_file": split.upper() if split in paths else None for split in SPLITS
        }
        name = self.dataset_name or None
        flags["dataset_name"] = "DATA_SET" if name and Path(name).exists() else name
        flags["dataset_config_name"] = self.dataset_config_name or None
        return flags | {"column": self.column, "na_label": self.na_label}


def load_splits(files: FileArguments) -> dict[str, datasets.Dataset]:
    """The labelled bags of `train`, and of `validation` and `test` where given. A file replaces a data set's split."""
    paths, reading = files.paths(), files.read_options()
    folder = files.documents_folder()
    if folder and not find_bags(folder, "validation"):
        raise InputError(
            f"{folder} has too few bags to train on, since hardly any fact has both entities in one sentence. Use "
            "--method document, which reads across sentences and needs two documents that state a fact, or add text"
        )
    if files.uses_sample:
        logger.warning("No --train_file given: training on the built-in sample, which is fictional and model-written")
    splits = {name: labelled(load_bags(path, **reading), str(path)) for name, path in paths.items()}
    wanted = [split for split in SPLITS if split not in paths]
    if files.dataset_name and wanted:
        benchmark = load_benchmark(
            files.dataset_name, files.dataset_config_name or None, files.data_dir or None, wanted, **reading
        )
        logger.info("From %s: %s", files.dataset_name, ", ".join(benchmark) or "no split")
        splits |= {name: labelled(bags, f"{files.dataset_name}, {name}") for name, bags in benchmark.items()}
    if "train" not in splits:
        raise InputError(f"{files.dataset_name} has no split called train: add a --train_file")
    if "validation" in splits and "test" in splits:
        _check_test_pairs(splits["test"], splits["validation"])
    return splits


def load_document_splits(folder: str, files: FileArguments) -> tuple[list[LabelledDocument], datasets.Dataset | None]:
    """An aligned folder's documents, and the test bags, whose pairs are marked in them."""
    documents = load_documents(folder, files.na_label)
    test_file = files.test_file or find_bags(folder, "test")
    if test_file is None:
        return documents, None
    test = labelled(load_bags(test_file, **files.read_options()), str(test_file))
    if files.test_file:
        documents = withhold_pairs(documents, pairs(test))
    return documents, test


def _check_test_pairs(test: datasets.Dataset, validation: datasets.Dataset) -> None:
    shared = shared_pairs(test, validation)
    if shared == len(test):
        raise InputError(
            "every test pair is in the validation file, so the weights and the threshold would be chosen on "
            "test: leave --validation_file out, and pairs are held out from the training file"
        )
    if shared:
        logger.warning("%s test pairs also occur in the validation file", f"{shared:,}")
