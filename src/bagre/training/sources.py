"""Where a run's bags come from: files, a benchmark, a Hub data set, or the sample."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets

from .. import sample
from ..data_scripts import load_bags, load_benchmark
from ..data_scripts.builders import BENCHMARKS
from ..data_scripts.writing import without_nulls
from ..evaluation import labelled
from ..modeling import InputError
from .arguments import setting
from .splits import shared_pairs

logger = logging.getLogger(__name__)


@dataclass
class FileArguments:
    train_file: str | None = setting(None, "Bags in any supported format. Default: the built-in sample.")
    validation_file: str | None = setting(None, "Chooses the weights and the threshold. Default: held-out pairs.")
    test_file: str | None = setting(None, "Measured once, at the end.")
    dataset_name: str | None = setting(None, f"One of {', '.join(BENCHMARKS)}, or a Hub data set of bags.")
    dataset_config_name: str | None = setting(None, "For bagrel: the training set. Default: nr1-2_dr0.")
    data_dir: str | None = setting(None, "A folder from `bagre align`, or of --dataset_name's files.")
    overwrite_output_dir: bool = setting(False, "Replace a finished model, and drop another run's checkpoints.")


def load_splits(files: FileArguments) -> dict[str, datasets.Dataset]:
    """The labelled bags of `train`, and of `validation` and `test` where given. A file replaces a data set's split."""
    paths: dict[str, Any] = {"train": files.train_file, "validation": files.validation_file, "test": files.test_file}
    splits = {}
    if files.dataset_name:
        benchmark = load_benchmark(files.dataset_name, files.dataset_config_name, files.data_dir)
        splits = {
            name: labelled(benchmark[name], f"{files.dataset_name}, {name}") for name in paths if name in benchmark
        }
    elif files.dataset_config_name:
        raise InputError("--dataset_config_name needs a --dataset_name")
    elif files.data_dir:
        paths = {name: path or Path(files.data_dir, f"{name}.jsonl") for name, path in paths.items()}
    elif files.train_file is None:
        if files.validation_file or files.test_file:
            raise InputError("--validation_file and --test_file need a --train_file")
        logger.warning("No --train_file given: training on the built-in sample, which is fictional and model-written")
        paths = {"train": sample.TRAIN, "validation": sample.VALIDATION, "test": sample.TEST}
    splits |= {name: labelled(load_bags(path), str(path)) for name, path in without_nulls(paths).items()}
    if "train" not in splits:
        raise InputError(f"{files.dataset_name} has no split called train: add a --train_file")
    if {"validation", "test"} <= splits.keys() and (shared := shared_pairs(splits["test"], splits["validation"])):
        if shared == len(splits["test"]):
            raise InputError(
                "every test pair is in the validation file, so the weights and the threshold would be chosen on "
                "test: leave --validation_file out, and pairs are held out from the training file"
            )
        logger.warning("%s test pairs also occur in the validation file", f"{shared:,}")
    return splits
