"""Bag-level relation extraction. Importing this registers the models with the Auto classes and `pipeline`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .backends.choice import live_backend
from .inference.pipeline import register_pipeline
from .modeling import BagModel, BagProcessor, BagREConfig, BertForBagRE, BertForPassageAtt, InputError, PassageAttConfig

if TYPE_CHECKING:
    from .corpus.alignment import align
    from .data_scripts import load_bags, load_benchmark, load_triples, write_bags
    from .evaluation.extraction import evaluate
    from .inference.extraction import extract
    from .kg import EntityVectors, embed
    from .training import BagTrainer, BagTrainingArguments, train

__version__ = "0.1.0"
__all__ = [
    "BagProcessor",
    "BagREConfig",
    "BagTrainer",
    "BagTrainingArguments",
    "BertForBagRE",
    "BertForPassageAtt",
    "EntityVectors",
    "InputError",
    "PassageAttConfig",
    "align",
    "embed",
    "evaluate",
    "extract",
    "load_bags",
    "load_benchmark",
    "load_triples",
    "train",
    "write_bags",
]

register_pipeline()
BagModel.choose_backend = live_backend

# Imported on first use: a program that only predicts should not wait for `datasets` and the Trainer.
_LAZY = {
    "align": "corpus.alignment",
    "extract": "inference.extraction",
    "evaluate": "evaluation.extraction",
    "load_bags": "data_scripts",
    "load_benchmark": "data_scripts",
    "write_bags": "data_scripts",
    "load_triples": "data_scripts",
    "embed": "kg",
    "EntityVectors": "kg",
    "train": "training",
    "BagTrainer": "training",
    "BagTrainingArguments": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY[name]}", __name__), name)
