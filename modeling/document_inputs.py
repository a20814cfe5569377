"""The tensors that the method `document` takes, from windows of documents or from plain bags."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .entities import id_keys
from .pair_encoder import long_tensor
from .records import Bag
from .tokenization import SentenceTokenizer
from .windows import WindowPairs

INPUT_NAMES = frozenset({"input_ids", "lengths", "mentions", "mention_counts", "mention_pairs", "pair_counts"})


class _Sequence(NamedTuple):
    """One text as the encoder reads it. It has no markers."""

    ids: np.ndarray  # [tokens]
    spans: np.ndarray  # [mentions, 2]
    entities: np.ndarray  # [mentions]
    sentences: np.ndarray  # [mentions]
    types: list[str | None]  # [mentions]
    mention_pairs: np.ndarray  # [rows, 2]


@lru_cache(maxsize=4096)
def type_key(name: str | None) -> int:
    """A 64-bit hash of a type's letters and digits, in any letter case."""
    spelling = "".join(filter(str.isalnum, (name or "").casefold()))
    return int(id_keys([spelling]))


def collate_windows(windows: Sequence[WindowPairs], tokenizer: SentenceTokenizer) -> dict[str, Tensor]:
    """The model's whole inputs for windows of documents. Each pair of entities in a window is a bag."""
    inputs = _as_tensors([_lay_out_window(each, tokenizer) for each in windows])
    inputs["bag_sizes"] = torch.from_numpy(np.concatenate([each.sizes for each in windows]))
    return inputs


def collate_bags(bags: Sequence[Bag], tokenizer: SentenceTokenizer) -> dict[str, Tensor]:
    """Each sentence of a bag is a text with one pair of mentions."""
    sequences = []
    for bag in bags:
        types = [bag[role]["type"] for role in ("head", "tail")]
        sequences += [_lay_out_sentence(ids, types, tokenizer) for ids in bag["input_ids"]]
    return _as_tensors(sequences)


def _lay_out_sentence(marked_ids: list[int], types: list[str | None], tokenizer: SentenceTokenizer) -> _Sequence:
    """The markers tell where the two mentions are, and are then taken out."""
    ids = [*tokenizer.prefix, *tokenizer.window(marked_ids), *tokenizer.suffix]
    markers = np.array([ids.index(marker) for marker in tokenizer.marker_ids])
    earlier_markers = (markers[:, None] > markers).sum(1)
    spans = (markers - earlier_markers).reshape(2, 2)
    order = np.argsort(markers[::2])  # the mentions stand in the order of the text
    return _Sequence(
        ids=np.delete(ids, markers),
        spans=spans[order],
        entities=order,
        sentences=np.zeros(2, np.int64),
        types=[types[row] for row in order],
        mention_pairs=order[None],
    )


def _lay_out_window(pairs: WindowPairs, tokenizer: SentenceTokenizer) -> _Sequence:
    window = pairs.window
    return _Sequence(
        ids=np.concatenate([tokenizer.prefix, window.ids, tokenizer.suffix]).astype(np.int64),
        spans=window.spans + len(tokenizer.prefix),
        entities=window.entities,
        sentences=window.sentences,
        types=[window.types[entity] for entity in window.entities.tolist()],
        mention_pairs=pairs.mention_pairs,
    )


def _as_tensors(sequences: Sequence[_Sequence]) -> dict[str, Tensor]:
    mentions = [
        np.column_stack([each.spans, each.entities, each.sentences, list(map(type_key, each.types))])
        for each in sequences
    ]
    return {
        "input_ids": torch.from_numpy(np.concatenate([each.ids for each in sequences])),  # [tokens]
        "lengths": long_tensor(len(each.ids) for each in sequences),  # [sequences]
        # [mentions, 5]: its start and its end in its sequence, its entity, its sentence and the key of its type
        "mentions": torch.from_numpy(np.concatenate(mentions)),
        "mention_counts": long_tensor(len(each.spans) for each in sequences),  # [sequences]
        "mention_pairs": torch.from_numpy(np.concatenate([each.mention_pairs for each in sequences])),  # [rows, 2]
        "pair_counts": long_tensor(len(each.mention_pairs) for each in sequences),  # [sequences]
    }
