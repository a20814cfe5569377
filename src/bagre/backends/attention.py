"""Self-attention within sequences that lie end to end in one run of tokens.

Sequences of similar length are gathered into small padded groups for this step only.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..modeling.backend import Chunk
from ..modeling.segments import offsets_within, starts_of

# Of one attention head in a group. Larger ones leave the cache, and are mapped afresh each time.
_MAX_CPU_LOGITS = 2**18


def round_up(sizes: np.ndarray, per_octave: int, least: int = 8) -> np.ndarray:
    """The next of a few fixed sizes. Kernels are built per shape, so fewer shapes mean less time and flat memory.

    >>> round_up(np.array([3, 33, 49, 64]), per_octave=2).tolist()
    [8, 48, 64, 64]
    """
    sizes = np.maximum(sizes, 1)
    _, bit_lengths = np.frexp(sizes)
    octaves = 1 << (bit_lengths - 1)
    steps = np.maximum(octaves // per_octave, least)
    return (sizes + steps - 1) // steps * steps


@dataclass
class _Group:
    sequences: int
    mask: Tensor  # [sequences, 1, 1, keys], added to the logits


class Attention:
    """The plan for one chunk of sequences, which serves every layer.

    Args:
        chunk: Its wanted tokens are the queries.
        rows: Rows of the output. Those past the queries are filler.
        per_octave: How many group widths there are between a length and its double.
        like: A tensor with the type and the device of the states.
    """

    def __init__(self, chunk: Chunk, rows: int, per_octave: int, like: Tensor) -> None:
        first_tokens = starts_of(chunk.sequences.lengths)
        key_counts = chunk.sequences.text_lengths
        query_counts = chunk.wanted_counts
        first_queries = starts_of(query_counts)
        key_widths = round_up(key_counts, per_octave)
        query_widths = np.empty_like(key_widths)
        starts_group = np.diff(key_widths, prepend=0) != 0
        if like.is_cpu:
            most_sequences = np.maximum(_MAX_CPU_LOGITS // key_widths**2, 1)
            starts_group |= np.arange(len(key_widths)) % most_sequences == 0

        self.groups: list[_Group] = []
        sources = []  # rows of the projections, in which each token has a query, a key and a value
        for start, end in pairwise([*np.flatnonzero(starts_group).tolist(), len(key_widths)]):
            key_slots = np.arange(key_widths[start])
            query_widths[start:end] = round_up(query_counts[start:end].max(), per_octave, least=2)
            query_slots = np.arange(query_widths[start])
            # Padding repeats a real token. As a key it is masked, and as a query its output is never read.
            is_key = key_slots < key_counts[start:end, None]
            key_tokens = (first_tokens[start:end, None] + key_slots * is_key).ravel()
            query_tokens = chunk.wanted.take(first_queries[start:end, None] + query_slots, mode="clip").ravel()
            sources += [3 * query_tokens, 3 * key_tokens + 1, 3 * key_tokens + 2]
            mask = torch.from_numpy(np.where(is_key, 0, -np.inf)[:, None, None])
            self.groups.append(_Group(end - start, mask.to(like.dtype).to(like.device)))

        slots = np.zeros(rows, dtype=np.int64)  # where each output row lies among the groups' padded outputs
        slots[: len(chunk.wanted)] = np.repeat(starts_of(query_widths), query_counts) + offsets_within(query_counts)
        self.sizes = [len(source) for source in sources]
        self.sources = torch.from_numpy(np.concatenate(sources)).to(like.device)
        self.slots = torch.from_numpy(slots).to(like.device)

    def __call__(self, projections: Tensor, heads: int) -> Tensor:
        """From each token's query, key and value, `[tokens, 3 × hidden]`, to `[rows, hidden]`."""
        hidden = projections.size(1) // 3
        gathered = projections.view(-1, hidden).index_select(0, self.sources).split(self.sizes)
        outputs = []
        for index, group in enumerate(self.groups):
            shape = group.sequences, -1, heads, hidden // heads
            query, key, value = (part.view(shape).transpose(1, 2) for part in gathered[3 * index : 3 * index + 3])
            attended = _attend(query, key, value, group.mask)
            outputs.append(attended.transpose(1, 2).reshape(-1, hidden))
        padded = torch.cat(outputs) if len(outputs) > 1 else outputs[0]
        return padded.index_select(0, self.slots)


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    if not (query.is_cpu and query.dtype == torch.bfloat16):
        return F.scaled_dot_product_attention(query, key, value, mask)
    # At sentence lengths, torch's fused CPU kernel is several times slower than two batched products.
    logits = (query * query.size(-1) ** -0.5 @ key.mT).add_(mask)
    if key.size(-2) % 32:  # the bfloat16 softmax is slow on rows that do not fill whole vector registers
        logits = logits.float()
    return logits.softmax(-1).to(value.dtype) @ value
