"""Frozen entity vectors inside a model."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn


def id_keys(ids: Iterable[str]) -> Tensor:
    """A 64-bit hash of each id. With these, the processor needs no vocabulary, and the weights file holds it all."""
    digests = b"".join(hashlib.blake2b(name.encode(errors="surrogatepass"), digest_size=8).digest() for name in ids)
    return torch.from_numpy(np.frombuffer(digests, dtype="<i8").astype(np.int64))


class EntityTable(nn.Module):
    keys: Tensor  # [entities], sorted
    vectors: Tensor  # [entities, size]

    def __init__(self, entities: int, size: int) -> None:
        super().__init__()
        self.register_buffer("keys", torch.zeros(entities, dtype=torch.long))
        self.register_buffer("vectors", torch.zeros(entities, size))

    def fill(self, ids: Sequence[str], vectors: np.ndarray) -> None:
        self.keys, order = id_keys(ids).sort()
        self.vectors = torch.tensor(vectors, dtype=torch.float32)[order]

    def look_up(self, keys: Tensor) -> tuple[Tensor, Tensor]:
        """The row of each key, and whether it really is that key's."""
        rows = torch.searchsorted(self.keys, keys.to(self.keys.device)).clamp_max(len(self.keys) - 1)
        return rows, self.keys[rows] == keys.to(self.keys.device)

    def forward(self, pair_keys: Tensor) -> Tensor:
        """Hu eq. 4, `e_head − e_tail`, for `[bags, 2]` keys. Zero where either entity has no vector."""
        rows, found = self.look_up(pair_keys)
        head, tail = self.vectors[rows].float().unbind(1)
        return (head - tail) * found.all(1, keepdim=True)
