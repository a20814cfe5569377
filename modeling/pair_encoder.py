"""The first half of a method: from texts with mentions to a vector for each (text, head, tail)."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import chain
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from .backend import Backend, Sequences, is_being_exported
from .configuration_bagre import BagConfig
from .entities import id_keys
from .records import Bag
from .segments import Segments
from .tokenization import SentenceTokenizer

Inputs = Mapping[str, Tensor]  # what the processor gives the model
Encoded = TypeVar("Encoded")
_EMPTY = torch.empty(0)  # for what only some heads read


@dataclass
class Pairs:
    """One row for each (text, head, tail) of a batch, bag after bag. For the sentence methods, a row is a sentence."""

    bags: Segments
    vectors: Tensor  # [rows, size]
    _: KW_ONLY
    languages: Tensor = _EMPTY  # [rows], equal for texts in the same language
    valid: Tensor = _EMPTY  # [rows], whether the text states its bag's relation; false where that is not known
    entity_vectors: Tensor = _EMPTY  # [rows, entity_size], e_head − e_tail; the model fills it in where it is used

    def select(self, bags: Segments, rows: Tensor) -> Self:
        """The chosen rows, as new bags."""
        given = {name: value for name, value in vars(self).items() if isinstance(value, Tensor) and value is not _EMPTY}
        tensors: dict[str, Any] = {name: value[rows] for name, value in given.items()}
        return replace(self, bags=bags, **tensors)


class PairEncoder(nn.Module, ABC, Generic[Encoded]):
    """Decides what the encoder reads, and turns its states into what the head takes, which is usually `Pairs`.

    `collate` runs in the processor, which has no weights, and `forward` in the model. Rows need not be sequences: many
    pairs may read one sequence, and one pair several. Layers of its own train at the head's learning rate.
    """

    input_names: ClassVar[frozenset[str]]  # the keys that `collate` returns
    can_be_traced: ClassVar[bool] = False  # while it is being exported, `forward` uses torch alone
    reads_documents: ClassVar[bool] = False  # it also takes windows of whole documents
    default_max_length: ClassVar[int | None] = None  # in place of the config's

    def __init__(self, config: BagConfig) -> None:
        super().__init__()
        self.config = config

    @property
    @abstractmethod
    def size(self) -> int:
        """The length of the vectors that the head gets."""

    @classmethod
    @abstractmethod
    def collate(cls, bags: Sequence[Bag], tokenizer: SentenceTokenizer, training: bool) -> dict[str, Tensor]:
        """The tensors for bags that have `input_ids`. Training has drawn their sentences with `draw_sentences`."""

    @abstractmethod
    def forward(self, inputs: Inputs, backend: Backend) -> Encoded:
        """Encode what `collate` made. `inputs` also has `bag_sizes`, in sentences."""

    @classmethod
    def draw_sentences(
        cls, bag_size: int, max_bag_size: int, tokenizer: SentenceTokenizer, random: np.random.Generator
    ) -> np.ndarray:
        """Which of a bag's sentences a training step reads."""
        if bag_size <= max_bag_size:
            return np.arange(bag_size)
        return random.permutation(bag_size)[:max_bag_size]


class MarkerEncoder(PairEncoder[Pairs]):
    """Encodes each sentence alone. Its vector `s` joins the states at the two opening markers."""

    input_names = frozenset({"input_ids", "lengths", "markers", "entity_keys", "languages", "valid"})
    can_be_traced = True

    @property
    def size(self) -> int:
        """Two of the encoder's states."""
        return 2 * self.config.text_config.hidden_size

    @classmethod
    def collate(cls, bags: Sequence[Bag], tokenizer: SentenceTokenizer, training: bool) -> dict[str, Tensor]:
        """The marked sentences end to end, and what the bags say of each."""
        sentences = [sentence for bag in bags for sentence in bag["sentences"]]
        language_numbers: dict[str | None, int] = {}
        languages = [language_numbers.setdefault(each["language"], len(language_numbers)) for each in sentences]
        entity_ids = [bag[role]["id"] for bag in bags for role in ("head", "tail")]
        return {
            **cls.lay_out([ids for bag in bags for ids in bag["input_ids"]], tokenizer),
            "entity_keys": id_keys(entity_ids).view(-1, 2),  # [bags, 2]
            "languages": long_tensor(languages),
            "valid": long_tensor(bool(sentence["valid"]) for sentence in sentences).bool(),
        }

    @classmethod
    def lay_out(cls, sentences: Sequence[list[int]], tokenizer: SentenceTokenizer) -> dict[str, Tensor]:
        """A sequence for each sentence's ids, and where its markers are."""
        sequences = [[*tokenizer.prefix, *tokenizer.window(ids), *tokenizer.suffix] for ids in sentences]
        input_ids = long_tensor(chain.from_iterable(sequences))
        openings = [np.flatnonzero(input_ids.numpy() == marker) for marker in tokenizer.opening_marker_ids]
        return {
            "input_ids": input_ids,  # [tokens]
            "lengths": long_tensor(map(len, sequences)),  # [sequences]
            "markers": torch.from_numpy(np.stack(openings, axis=1)),  # [pairs, 2], places in input_ids
        }

    def forward(self, inputs: Inputs, backend: Backend) -> Pairs:
        """A row for each sentence."""
        return as_pairs(self.encode_markers(inputs, backend), inputs)

    def encode_markers(self, inputs: Inputs, backend: Backend) -> Tensor:
        """`marker_vectors`. For a tracer, every sequence is padded to `max_length` by torch's own operations."""
        if not is_being_exported():
            return marker_vectors(inputs, backend)
        input_ids, lengths, markers = (inputs[name].to(backend.device) for name in ("input_ids", "lengths", "markers"))
        ends = lengths.cumsum(0)
        starts = ends - lengths
        positions = torch.arange(self.config.max_length, device=backend.device)
        is_text = positions < lengths[:, None]
        texts = input_ids[(starts[:, None] + positions) * is_text]
        padded = texts.masked_fill(~is_text, self.config.text_config.pad_token_id or 0)
        states = backend.encoder(input_ids=padded, attention_mask=is_text.long()).last_hidden_state.float()
        owners = (markers[..., None] >= ends).sum(-1)
        return states[owners, markers - starts[owners]].flatten(1)


def marker_vectors(inputs: Inputs, backend: Backend) -> Tensor:
    """The two states that each row of `markers` points to, joined: `[pairs, 2 × hidden]`."""
    sequences = Sequences.of_text(inputs["input_ids"], inputs["lengths"])
    markers = inputs["markers"].numpy(force=True)
    return backend(sequences, markers.ravel()).view(len(markers), -1)


def as_pairs(vectors: Tensor, inputs: Inputs) -> Pairs:
    """A vector for each sentence, with what `MarkerEncoder.collate` noted of the sentences."""
    device = vectors.device
    return Pairs(
        bags=Segments(inputs["bag_sizes"], device),
        vectors=vectors,
        languages=inputs["languages"].to(device),
        valid=inputs["valid"].to(device),
    )


def long_tensor(values: Iterable[int]) -> Tensor:
    """An int64 tensor of the values. NumPy builds it several times faster than torch."""
    return torch.from_numpy(np.fromiter(values, dtype=np.int64))
