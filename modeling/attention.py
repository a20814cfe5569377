"""Self-attention within sequences that lie end to end in one run of tokens.

Sequences of similar length are gathered into small padded groups for this step only.
"""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .segments import offsets_within


def round_up(sizes: np.ndarray, per_octave: int, least: int = 8) -> np.ndarray:
    """The next of a few fixed sizes. Kernels are built per shape, so fewer shapes mean less time and flat memory.

    >>> round_up(np.array([3, 33, 49, 64]), per_octave=2).tolist()
    [8, 48, 64, 64]
    """
    octave = 1 << (np.frexp(np.maximum(sizes, 1))[1] - 1)
    step = np.maximum(octave // per_octave, least)
    return -(-np.maximum(sizes, 1) // step) * step


@dataclass
class _Group:
    sequences: int
    queries: int
    keys: int
    mask: Tensor  # [sequences, 1, 1, keys], added to the logits


class Attention:
    """The plan for one chunk of sequences, which serves every layer.

    Args:
        starts: Each sequence's first token.
        key_counts: How many of its leading tokens can be attended to. Sorted, so that groups are runs.
        queries: The tokens whose output is wanted, sequence by sequence.
        query_counts: How many of them each sequence has.
        rows: Rows of the output. Those past the queries are filler.
        per_octave: How many group widths there are between a length and its double.
    """

    def __init__(
        self,
        starts: np.ndarray,
        key_counts: np.ndarray,
        queries: np.ndarray,
        query_counts: np.ndarray,
        rows: int,
        per_octave: int,
        like: Tensor,
    ) -> None:
        widths = round_up(key_counts, per_octave)
        edges = [0, *(np.flatnonzero(np.diff(widths)) + 1).tolist(), len(widths)]
        first_queries = query_counts.cumsum() - query_counts
        self.groups: list[_Group] = []
        sources, query_widths = [], np.empty_like(widths)
        for group in map(slice, edges, edges[1:]):
            key_width = int(widths[group.start])
            query_width = query_widths[group] = int(round_up(query_counts[group].max(), per_octave, least=2))
            # Padding repeats a real token. As a key it is masked, and as a query its output is never read.
            is_key = np.arange(key_width) < key_counts[group, None]
            key_tokens = (starts[group, None] + np.arange(key_width) * is_key).ravel()
            query_tokens = queries.take(first_queries[group, None] + np.arange(query_width), mode="clip").ravel()
            sources += [3 * query_tokens, 3 * key_tokens + 1, 3 * key_tokens + 2]
            mask = torch.from_numpy(np.where(is_key, 0, -np.inf)[:, None, None]).to(like.dtype).to(like.device)
            self.groups.append(_Group(len(is_key), query_width, key_width, mask))
        slots = np.zeros(rows, dtype=np.int64)
        slots[: len(queries)] = np.repeat(query_widths.cumsum() - query_widths, query_counts)
        slots[: len(queries)] += offsets_within(query_counts)
        self.sizes = [len(source) for source in sources]
        self.sources = torch.from_numpy(np.concatenate(sources)).to(like.device)
        self.slots = torch.from_numpy(slots).to(like.device)

    def __call__(self, projections: Tensor, heads: int) -> Tensor:
        """From each token's query, key and value, `[tokens, 3 × hidden]`, to `[rows, hidden]`."""
        hidden = projections.size(1) // 3
        parts = iter(projections.view(-1, hidden).index_select(0, self.sources).split(self.sizes))
        outputs = []
        for group in self.groups:
            query, key, value = (
                next(parts).view(group.sequences, -1, heads, hidden // heads).transpose(1, 2) for _ in range(3)
            )
            outputs.append(_attend(query, key, value, group.mask).transpose(1, 2).reshape(-1, hidden))
        return (torch.cat(outputs) if len(outputs) > 1 else outputs[0]).index_select(0, self.slots)


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    if query.is_cpu and query.dtype == torch.bfloat16:
        # At sentence lengths, torch's fused CPU kernel is several times slower than two batched products.
        logits = torch.add(mask, query @ key.mT, alpha=query.size(-1) ** -0.5)
        # Its bfloat16 softmax is slow on rows that do not fill whole vector registers.
        return (logits if key.size(-2) % 32 == 0 else logits.float()).softmax(-1).to(value.dtype) @ value
    return F.scaled_dot_product_attention(query, key, value, mask)
