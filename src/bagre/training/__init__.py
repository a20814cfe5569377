"""Training from Python: a model from `from_encoder`, `BagTrainingArguments` and `BagTrainer`."""

from .arguments import BagTrainingArguments
from .trainer import BagTrainer

__all__ = ["BagTrainer", "BagTrainingArguments"]
