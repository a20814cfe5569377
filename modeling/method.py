"""What a method is made of."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from torch import Tensor, nn
from transformers import PreTrainedModel

from .backend import Backend
from .configuration_bagre import BagConfig, BagREConfig
from .head import Head
from .pair_encoder import PairEncoder, Pairs


class TrainingStep(NamedTuple):
    """What an auxiliary loss may read."""

    head: Head
    backend: Backend
    pairs: Pairs
    labels: Tensor  # [bags, labels]
    views: Mapping[str, Any]  # what the method's `augment` hook added to the batch


class AuxiliaryLoss(nn.Module, ABC):
    """A term that training adds to the head's loss. Its weights train at the encoder's learning rate."""

    def __init__(self, encoder: PreTrainedModel) -> None:
        super().__init__()

    @abstractmethod
    def forward(self, step: TrainingStep) -> Tensor:
        """The term, with its weight applied."""

    def copy_pretrained(self, name_or_path: str, encoder: PreTrainedModel) -> None:
        """Take starting weights from the encoder's checkpoint, if it has any that fit."""


@dataclass(frozen=True)
class Method:
    """A pair encoder and a head. Its training hooks, if it has any, are in `bagre.training`.

    Args:
        name: What `--method` and a saved config call it.
        auxiliary_losses: Further losses, each under the name that its weights are saved by.
        settings: Keywords of its own for `from_encoder`, with their defaults. The config holds and saves them.
        config_class: Decides which of the two model classes holds it.
    """

    name: str
    pair_encoder: type[PairEncoder]
    head: type[Head]
    auxiliary_losses: Mapping[str, type[AuxiliaryLoss]] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    config_class: type[BagConfig] = BagREConfig

    @property
    def reads_documents(self) -> bool:
        """Whether one encoding of a text scores all its pairs of entities."""
        return self.pair_encoder.reads_documents
