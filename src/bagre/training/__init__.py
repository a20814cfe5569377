"""Training from Python: `train` for a whole run, or a model from `from_encoder` and a trainer."""

from .aligned import load_documents
from .arguments import BagTrainingArguments
from .document import DocumentTrainer, relations_in, types_in
from .hooks import TrainingHooks
from .job import train
from .methods import register_hooks
from .trainer import BagTrainer

__all__ = [
    "BagTrainer",
    "BagTrainingArguments",
    "DocumentTrainer",
    "TrainingHooks",
    "load_documents",
    "register_hooks",
    "relations_in",
    "train",
    "types_in",
]
