"""Loading a trained model, and scoring a data set with it on one process or many."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa
import torch
from accelerate.utils import gather_object
from torch.utils.data import DataLoader
from tqdm.auto import tqdm
from transformers import AutoConfig, AutoModel

from .launch import loader_workers, process_state
from .modeling import BagProcessor, InputError, Scorer
from .modeling.configuration_bagre import BagConfig
from .modeling.modeling_base import load_quietly
from .modeling.scoring import BATCH_SIZE, Scores, check_threshold


def read_config(name_or_path: str) -> Any:
    """The config of a model folder or Hub id, or else an error that says which of the two was tried."""
    folder = Path(name_or_path)
    if folder.exists() and not (folder / "config.json").is_file():
        raise InputError(f"{name_or_path} is not a model folder: it has no config.json. Did its training finish?")
    try:
        return AutoConfig.from_pretrained(name_or_path, trust_remote_code=False)
    except (OSError, RecursionError, TypeError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        problem = (
            "has a config.json that cannot be read" if folder.exists() else "is not a folder, or a Hub model in reach"
        )
        raise InputError(f"{name_or_path} {problem} ({str(error).splitlines()[0]})") from None


def load_model(name_or_path: str) -> tuple[Any, BagProcessor]:
    if not isinstance(read_config(name_or_path), BagConfig):
        raise InputError(
            f"{name_or_path} is not a bagre model. If it is an encoder, train on it first: "
            f"bagre train --model_name_or_path {name_or_path}"
        )
    try:
        model, missing = load_quietly(AutoModel, name_or_path)
        processor = BagProcessor.for_model(model)
        check_threshold(model.config.threshold)
    except Exception as error:  # safetensors and tokenizers each fail in a way of their own
        raise InputError(f"{name_or_path} is damaged or incomplete ({error}): copy or train it again") from None
    if missing:
        raise InputError(f"{name_or_path} lacks {len(missing)} weights, such as {missing[0]}: copy or train it again")
    return model, processor


def load_scorer(name_or_path: str | os.PathLike, dtype: str = "auto", int8: bool = False) -> Scorer:
    """A trained model, ready to score on this process's device."""
    model, processor = load_model(str(name_or_path))
    return Scorer(model.to(process_state(int8).device), processor, dtype, int8)


def short_names(models: Sequence[str]) -> list[str]:
    """A distinct name for each model that shows no path: its last part, with a number where those are alike."""
    names = [Path(model).resolve().name for model in models]
    return [f"{name}-{number}" if names.count(name) > 1 else name for number, name in enumerate(names, 1)]


def model_files(name_or_path: str) -> list[Path]:
    """The files that make up a model in a local folder."""
    patterns = ("*config.json", "tokenizer*", "*_results.json", "*.safetensors", "*.py", "README.md", "*.svg")
    return sorted({path for pattern in patterns for path in Path(name_or_path).glob(pattern)})


def _rank_and_world() -> tuple[int, int]:
    distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
    return (torch.distributed.get_rank(), torch.distributed.get_world_size()) if distributed else (0, 1)


def _collated(collate: Callable[[Any], Any], tables: datasets.Dataset, size: int, start: int) -> Any:
    return collate(tables[start : start + size].to_pylist())


def score_batches(
    scorer: Scorer, bags: datasets.Dataset, batch_size: int = BATCH_SIZE, show_progress: bool = True
) -> Iterator[tuple[pa.Table, Scores]]:
    """Each batch of a tokenised data set with its scores, in order, on every process.

    Processes take turns at whole batches, so what a batch holds does not depend on their number.
    """
    rank, world = _rank_and_world()
    tables = bags.with_format("arrow")
    starts = range(0, len(bags), batch_size)
    loader: Any = DataLoader(
        starts[rank::world],  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=partial(_collated, scorer.collate, tables, batch_size),
        num_workers=loader_workers(scorer.device),
        generator=torch.Generator(),  # or validation would draw from the generator that dropout uses
    )
    own_scores = map(scorer.score, loader)
    with tqdm(total=len(bags), desc="Scoring", unit=" bags", leave=False, disable=rank > 0 or not show_progress) as bar:
        for turn in range(0, len(starts), world):
            batches = [tables[start : start + batch_size] for start in starts[turn : turn + world]]
            scores = list(islice(own_scores, 1))
            for batch, batch_scores in zip(batches, gather_object(scores) if world > 1 else scores, strict=True):
                bar.update(len(batch))
                yield batch, batch_scores
