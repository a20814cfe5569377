"""The method `document`: one encoding of a text scores all its pairs of entities. docs/methods.md describes it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .backend import Backend, Sequences
from .configuration_bagre import BagREConfig
from .document_inputs import INPUT_NAMES, collate_bags, type_key
from .head import BagOutput, Float32Linear, Head
from .pair_encoder import Inputs, PairEncoder
from .records import Bag
from .segments import Segments, offsets_within, rows_of, starts_of
from .tokenization import SentenceTokenizer

PAIR_SIZE = 256
KEY_SIZE = 64
VALUE_SIZE = 128
# The edges of the buckets that distances and counts fall into.
TOKEN_GAPS = (0, 1, 2, 3, 5, 7, 11, 15, 23, 31, 63, 127)
SENTENCE_GAPS = (0, 1, 2, 3)
MENTION_COUNTS = (1, 2, 3, 5, 8)
MENTIONS_BETWEEN = (0, 1)
_PAIR_FEATURES = 2 * (len(TOKEN_GAPS) + 1) + len(SENTENCE_GAPS) + 1 + 4 * (len(MENTIONS_BETWEEN) + 1) + 2
NEARNESS_SLOPE = 0.02  # per token, by which a mention's attention starts out local
NEARNESS_RANGE = 60
_MAX_CPU_PRODUCTS = 2**18  # of two mentions' attention weights, held at once; more would leave the cache
_MAX_GPU_PRODUCTS = 2**26


@dataclass
class MentionPairs:
    """A row for each pair of mentions. The rows of two entities make a bag."""

    bags: Segments
    vectors: Tensor  # [rows, PAIR_SIZE]


class _Padded(NamedTuple):
    """A chunk's sequences, padded to the same number of tokens and of mentions."""

    states: Tensor  # [sequences, tokens, hidden]
    ids: Tensor  # [sequences, tokens], −1 for padding
    starts: Tensor  # [sequences, mentions]
    ends: Tensor  # [sequences, mentions]
    entities: Tensor  # [sequences, mentions], −1 for padding
    sentences: Tensor  # [sequences, mentions]
    types: Tensor  # [sequences, mentions]
    mention_counts: np.ndarray  # [sequences]


class MentionPairEncoder(PairEncoder[MentionPairs]):
    """Encodes a text once, and makes a vector for each wanted pair of its mentions."""

    input_names = INPUT_NAMES
    reads_documents = True
    default_max_length = 512
    size = PAIR_SIZE

    def __init__(self, config: BagREConfig) -> None:
        super().__init__(config)
        hidden = config.text_config.hidden_size
        self.type_keys = np.array([type_key(name) for name in config.entity_types], np.int64)
        self.dropout = nn.Dropout(config.classifier_dropout)
        self.mention_features = Float32Linear(len(self.type_keys) + len(MENTION_COUNTS) + 2, 3 * hidden, bias=False)
        self.mention_features.initial_std = 0.2
        self.mention_roles = Float32Linear(3 * hidden, 4 * PAIR_SIZE + 2 * KEY_SIZE)
        self.keys_and_values = Float32Linear(hidden, KEY_SIZE + VALUE_SIZE)
        self.contexts = Float32Linear(2 * VALUE_SIZE, PAIR_SIZE)
        self.pair_features = Float32Linear(_PAIR_FEATURES, PAIR_SIZE, bias=False)
        self.pair_features.initial_std = 0.1

    @classmethod
    def collate(cls, bags: Sequence[Bag], tokenizer: SentenceTokenizer, training: bool) -> dict[str, Tensor]:
        """Each sentence of a bag is a text with one pair of mentions."""
        return collate_bags(bags, tokenizer)

    def forward(self, inputs: Inputs, backend: Backend) -> MentionPairs:
        """A row for each of `mention_pairs`."""
        sequences = Sequences.of_text(inputs["input_ids"], inputs["lengths"])
        mentions, mention_counts, mention_pairs, pair_counts = (
            inputs[name].numpy(force=True) for name in ("mentions", "mention_counts", "mention_pairs", "pair_counts")
        )
        device = backend.device
        vectors, computed = [], []
        for rows, states in backend.chunks(sequences):
            padded = _pad(states, sequences.select(rows), mentions[rows_of(rows, mention_counts)], mention_counts[rows])
            pair_rows = rows_of(rows, pair_counts)
            owners = np.repeat(np.arange(len(rows)), pair_counts[rows])
            places = torch.from_numpy(np.column_stack([owners, mention_pairs[pair_rows]])).to(device)
            vectors.append(self._encode_pairs(padded, *places.unbind(1)))
            computed.append(pair_rows)
        order = torch.from_numpy(np.concatenate(computed).argsort()).to(device)
        return MentionPairs(Segments(inputs["bag_sizes"], device), torch.cat(vectors).index_select(0, order))

    def _encode_pairs(self, padded: _Padded, owners: Tensor, heads: Tensor, tails: Tensor) -> Tensor:
        """`gelu(a_h + b_t + c_h ⊙ d_t + contexts + features)` for the mentions `heads` and `tails` of `owners`."""
        unit_gain = padded.states.new_ones(padded.states.size(-1))
        states = self.dropout(F.layer_norm(padded.states, unit_gain.shape, unit_gain))
        positions = torch.arange(states.size(1), device=states.device)
        inside = ((positions >= padded.starts[..., None]) & (positions < padded.ends[..., None])).float()
        as_head, as_tail = self.mention_roles(self._encode_mentions(padded, states, inside)).chunk(2, dim=-1)
        head_terms, head_queries = as_head.split([2 * PAIR_SIZE, KEY_SIZE], dim=-1)
        tail_terms, tail_queries = as_tail.split([2 * PAIR_SIZE, KEY_SIZE], dim=-1)
        a, c = _take(head_terms, owners, heads).chunk(2, dim=-1)
        b, d = _take(tail_terms, owners, tails).chunk(2, dim=-1)

        keys, values = self.keys_and_values(states).split([KEY_SIZE, VALUE_SIZE], dim=-1)
        joint = _attend_jointly(padded, head_queries, tail_queries, keys, values, owners, heads, tails)
        first_end = torch.minimum(padded.ends[owners, heads], padded.ends[owners, tails])
        last_start = torch.maximum(padded.starts[owners, heads], padded.starts[owners, tails])
        gaps = (last_start - first_end).clamp_min(0)
        totals = F.pad(values.cumsum(1), (0, 0, 1, 0))  # of the tokens before each position
        between = _take(totals, owners, first_end + gaps) - _take(totals, owners, first_end)
        contexts = torch.cat([joint, between / gaps.clamp_min(1)[:, None]], dim=-1)

        is_reversed = (heads > tails).float()[:, None]
        token_gaps = _bucket(gaps, TOKEN_GAPS)
        sentence_gaps = (padded.sentences[owners, heads] - padded.sentences[owners, tails]).abs()
        shared = _share_tokens(padded.ids, inside)
        features = [
            token_gaps * is_reversed,
            token_gaps * (1 - is_reversed),
            _bucket(sentence_gaps, SENTENCE_GAPS),
            _bucket(_count_between(padded, owners, heads, tails), MENTIONS_BETWEEN).flatten(1),
            shared[owners, heads, tails][:, None],
            shared[owners, tails, heads][:, None],
        ]
        vectors = self.contexts(contexts) + self.pair_features(torch.cat(features, dim=-1))
        return F.gelu(vectors.add_(a).add_(b).addcmul_(c, d))

    def _encode_mentions(self, padded: _Padded, states: Tensor, inside: Tensor) -> Tensor:
        """The state of the mention's first token, the mean of its states, and the mean of that over its entity."""
        first_tokens = padded.starts.clamp_max(states.size(1) - 1)
        firsts = states.gather(1, first_tokens[..., None].expand(-1, -1, states.size(-1)))
        names = inside @ states / inside.sum(-1, keepdim=True).clamp_min(1)
        same_entity = (padded.entities[:, :, None] == padded.entities[:, None]).float()
        counts = same_entity.sum(-1)
        entities = same_entity @ names / counts[..., None]
        is_topic = padded.entities == padded.entities[:, :1]  # a text is mostly about the first entity that it names
        features = [
            (padded.types[..., None] == torch.from_numpy(self.type_keys).to(states.device)).float(),
            _bucket(counts, MENTION_COUNTS),
            is_topic[..., None].float(),
        ]
        return torch.cat([firsts, names, entities], dim=-1) + self.mention_features(torch.cat(features, dim=-1))


def _attend_jointly(
    padded: _Padded,
    head_queries: Tensor,
    tail_queries: Tensor,
    keys: Tensor,
    values: Tensor,
    owners: Tensor,
    heads: Tensor,
    tails: Tensor,
) -> Tensor:
    """The mean of the values, weighted by the product of the two mentions' attention: `[rows, VALUE_SIZE]`."""
    positions = torch.arange(keys.size(1), device=keys.device)
    bias = -NEARNESS_SLOPE * (positions - padded.starts[..., None]).abs().clamp_max(NEARNESS_RANGE)
    bias = bias.masked_fill(padded.ids[:, None] < 0, -torch.inf)
    from_heads = (head_queries @ keys.mT / math.sqrt(KEY_SIZE) + bias).softmax(-1)
    from_tails = (tail_queries @ keys.mT / math.sqrt(KEY_SIZE) + bias).softmax(-1)

    # A few sequences at a time, each few with only as many mentions as one of them has.
    budget = _MAX_CPU_PRODUCTS if keys.is_cpu else _MAX_GPU_PRODUCTS
    step = max(budget // (from_heads.size(1) ** 2 * keys.size(1)), 1)
    widths = np.empty_like(padded.mention_counts)
    sums = []
    for start in range(0, len(widths), step):
        few = slice(start, start + step)
        width = widths[few] = padded.mention_counts[few].max()
        products = from_heads[few, :width, None] * from_tails[few, None, :width]  # [sequences, heads, tails, tokens]
        sums.append((products.flatten(1, 2) @ values[few]).flatten(0, 1))
    first_rows, row_widths = torch.from_numpy(np.stack([starts_of(widths**2), widths])).to(keys.device)[:, owners]
    wanted = torch.cat(sums).index_select(0, first_rows + heads * row_widths + tails)
    return wanted / ((from_heads @ from_tails.mT)[owners, heads, tails] + 1e-12)[:, None]


def _count_between(padded: _Padded, owners: Tensor, heads: Tensor, tails: Tensor) -> Tensor:
    """How many mentions between the two are of the head's entity, of another of its type, and the same for the tail.

    These tell whose fact a sentence states, where a text names several people or several drugs.
    """
    same_entity = padded.entities[:, :, None] == padded.entities[:, None]
    is_rival = (padded.types[:, :, None] == padded.types[:, None]) & ~same_entity
    totals = torch.stack([same_entity, is_rival], dim=-1).cumsum(2)  # [sequences, mentions, up to a mention, 2]
    first, before_last = torch.minimum(heads, tails), torch.maximum(heads, tails) - 1
    counts = [totals[owners, own, before_last] - totals[owners, own, first] for own in (heads, tails)]
    return torch.cat(counts, dim=-1)


def _take(table: Tensor, owners: Tensor, rows: Tensor) -> Tensor:
    """`table[owners, rows]`, by a kernel that is faster in both passes."""
    return table.flatten(0, 1).index_select(0, owners * table.size(1) + rows)


def _share_tokens(ids: Tensor, inside: Tensor) -> Tensor:
    """The share of each mention's tokens that each other mention has too: `[sequences, mentions, mentions]`."""
    is_same_token = (ids[:, :, None] == ids[:, None]).float()
    occurs_in = (inside @ is_same_token).clamp_max(1)
    return inside @ occurs_in.mT / inside.sum(-1, keepdim=True).clamp_min(1)


def _bucket(values: Tensor, edges: Sequence[int]) -> Tensor:
    """One-hot, by how many of the edges each value exceeds."""
    passed = (values[..., None] > torch.tensor(edges, device=values.device)).sum(-1, keepdim=True)
    return (passed == torch.arange(len(edges) + 1, device=values.device)).float()


def _pad(states: Tensor, sequences: Sequences, mentions: np.ndarray, mention_counts: np.ndarray) -> _Padded:
    def pad(values: np.ndarray, sizes: np.ndarray, filler: int) -> Tensor:
        table = np.full((len(sizes), sizes.max(), *values.shape[1:]), filler, dtype=np.int64)
        table[np.repeat(np.arange(len(sizes)), sizes), offsets_within(sizes)] = values
        return torch.from_numpy(table).to(states.device)

    token_rows = pad(np.arange(len(states)), sequences.lengths, 0)
    return _Padded(
        states=states.index_select(0, token_rows.flatten()).unflatten(0, token_rows.shape),
        ids=pad(sequences.input_ids, sequences.lengths, -1),
        starts=pad(mentions[:, 0], mention_counts, 0),
        ends=pad(mentions[:, 1], mention_counts, 0),
        entities=pad(mentions[:, 2], mention_counts, -1),
        sentences=pad(mentions[:, 3], mention_counts, 0),
        types=pad(mentions[:, 4], mention_counts, 0),
        mention_counts=mention_counts,
    )


class MentionPairHead(Head[MentionPairs]):
    """Each pair of mentions has a logit for each relation. Two entities' logit is the logsumexp of their mentions'."""

    prior = -3.0  # most pairs have no relation
    most_support = 8  # times the best row's, or many idle rows would outvote one that states a fact

    def __init__(self, config: BagREConfig, size: int) -> None:
        super().__init__(config, size)
        self.relations = config.relations
        self.dropout = nn.Dropout(config.classifier_dropout)
        self.classifier = Float32Linear(size, len(self.relations))

    def classify(self, pairs: MentionPairs) -> tuple[Tensor, Tensor]:
        """The logits of the rows, and of the bags. NA has none."""
        row_logits = self.classifier(self.dropout(pairs.vectors)) + self.prior
        largest = pairs.bags.max(row_logits)
        total = pairs.bags.logsumexp(row_logits, largest)
        return row_logits, torch.minimum(total, largest + math.log(self.most_support))

    def loss(self, pairs: MentionPairs, labels: Tensor) -> Tensor:
        """Binary cross-entropy, summed over the relations, so that a pair may have several."""
        _, logits = self.classify(pairs)
        targets = self.relations.without_na(labels).to(logits)
        return F.binary_cross_entropy_with_logits(logits, targets, reduction="sum") / len(logits)

    def predict(self, pairs: MentionPairs) -> BagOutput:
        """NA scores what the best relation does not. The evidence is each row's share of the sum."""
        row_logits, logits = self.classify(pairs)
        scores = self.relations.with_na(-logits.amax(-1), logits).sigmoid()
        evidence = pairs.bags.softmax(self.relations.with_na(-row_logits.amax(-1), row_logits))
        return BagOutput(scores=scores, evidence=evidence)
