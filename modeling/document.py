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
from .entities import id_keys
from .head import BagOutput, Float32Linear, Head
from .pair_encoder import Inputs, PairEncoder, long_tensor
from .records import Bag
from .segments import Segments, offsets_within, rows_of
from .tokenization import SentenceTokenizer
from .windows import WindowPairs

PAIR_SIZE = 256
KEY_SIZE = 64
VALUE_SIZE = 128
# The edges of the buckets that distances and counts fall into.
TOKEN_GAPS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128)
SENTENCE_GAPS = (0, 1, 2, 3)
MENTION_COUNTS = (1, 2, 3, 5, 8)
_PAIR_FEATURES = 2 * (len(TOKEN_GAPS) + 1) + len(SENTENCE_GAPS) + 1 + 2
NEARNESS_SLOPE = 0.02  # per token, by which a mention's attention starts out local
NEARNESS_RANGE = 60


@dataclass
class MentionPairs:
    """A row for each pair of mentions. The rows of two entities make a bag."""

    bags: Segments
    vectors: Tensor  # [rows, PAIR_SIZE]


class _Sequence(NamedTuple):
    """One text as the encoder reads it, with the same two markers around every mention."""

    ids: np.ndarray  # [tokens]
    markers: np.ndarray  # [mentions, 2]
    entities: np.ndarray  # [mentions]
    sentences: np.ndarray  # [mentions]
    types: list[str]  # [mentions]
    mention_pairs: np.ndarray  # [rows, 2]


class _Padded(NamedTuple):
    """A chunk's sequences, padded to the same number of tokens and of mentions."""

    states: Tensor  # [sequences, tokens, hidden]
    ids: Tensor  # [sequences, tokens], −1 for padding
    markers: Tensor  # [sequences, mentions, 2]
    entities: Tensor  # [sequences, mentions], −1 for padding
    sentences: Tensor  # [sequences, mentions]
    types: Tensor  # [sequences, mentions]


def type_key(name: str | None) -> str:
    """A type as the model compares it."""
    return "".join(filter(str.isalnum, (name or "").casefold()))


class MentionPairEncoder(PairEncoder[MentionPairs]):
    """Encodes a text once, and makes a vector for each wanted pair of its mentions."""

    input_names = frozenset({"input_ids", "lengths", "mentions", "mention_counts", "mention_pairs", "pair_counts"})
    reads_documents = True
    default_max_length = 512
    size = PAIR_SIZE

    def __init__(self, config: BagREConfig) -> None:
        super().__init__(config)
        hidden = config.text_config.hidden_size
        self.type_names = [type_key(name) for name in config.entity_types]
        self.dropout = nn.Dropout(config.classifier_dropout)
        self.mention_features = Float32Linear(len(self.type_names) + len(MENTION_COUNTS) + 2, 3 * hidden, bias=False)
        self.mention_features.initial_std = 0.2
        self.mention_roles = Float32Linear(3 * hidden, 4 * PAIR_SIZE + 2 * KEY_SIZE)
        self.keys_and_values = Float32Linear(hidden, KEY_SIZE + VALUE_SIZE)
        self.contexts = Float32Linear(2 * VALUE_SIZE, PAIR_SIZE)
        self.pair_features = Float32Linear(_PAIR_FEATURES, PAIR_SIZE, bias=False)
        self.pair_features.initial_std = 0.1

    @classmethod
    def collate(cls, bags: Sequence[Bag], tokenizer: SentenceTokenizer, training: bool) -> dict[str, Tensor]:
        """Each sentence of a bag is a text with one pair of mentions."""
        sequences = []
        for bag in bags:
            types = [type_key(bag[role]["type"]) for role in ("head", "tail")]
            sequences += [_lay_out_sentence(ids, types, tokenizer) for ids in bag["input_ids"]]
        return _as_tensors(sequences)

    @classmethod
    def collate_windows(cls, windows: Sequence[WindowPairs], tokenizer: SentenceTokenizer) -> dict[str, Tensor]:
        """The model's whole inputs for windows of documents. Each pair of entities in a window is a bag."""
        inputs = _as_tensors([_lay_out_window(each, tokenizer) for each in windows])
        inputs["bag_sizes"] = torch.from_numpy(np.concatenate([each.sizes for each in windows]))
        return inputs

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
        inside = ((positions > padded.markers[..., :1]) & (positions < padded.markers[..., 1:])).float()
        roles = self.mention_roles(self._encode_mentions(padded, states, inside))
        as_head, as_tail = roles.chunk(2, dim=-1)
        sizes = [PAIR_SIZE, PAIR_SIZE, KEY_SIZE]
        a, c, head_queries = as_head.split(sizes, dim=-1)
        b, d, tail_queries = as_tail.split(sizes, dim=-1)

        keys, values = self.keys_and_values(states).split([KEY_SIZE, VALUE_SIZE], dim=-1)
        attended = _attend_jointly(padded, head_queries, tail_queries, keys, values)[owners, heads, tails]
        head_markers, tail_markers = padded.markers[owners, heads], padded.markers[owners, tails]
        first_end = torch.minimum(head_markers[:, 1], tail_markers[:, 1])
        gaps = (torch.maximum(head_markers[:, 0], tail_markers[:, 0]) - first_end - 1).clamp_min(0)
        totals = values.cumsum(1)
        between = (totals[owners, first_end + gaps] - totals[owners, first_end]) / gaps.clamp_min(1)[:, None]

        is_reversed = (head_markers[:, :1] > tail_markers[:, :1]).float()
        token_gaps = _bucket(gaps + 1, TOKEN_GAPS)
        sentence_gaps = (padded.sentences[owners, heads] - padded.sentences[owners, tails]).abs()
        shared = _share_tokens(padded.ids, inside)
        features = [
            token_gaps * is_reversed,
            token_gaps * (1 - is_reversed),
            _bucket(sentence_gaps, SENTENCE_GAPS),
            shared[owners, heads, tails][:, None],
            shared[owners, tails, heads][:, None],
        ]
        vectors = a[owners, heads] + b[owners, tails] + c[owners, heads] * d[owners, tails]
        vectors = vectors + self.contexts(torch.cat([attended, between], dim=-1))
        return F.gelu(vectors + self.pair_features(torch.cat(features, dim=-1)))

    def _encode_mentions(self, padded: _Padded, states: Tensor, inside: Tensor) -> Tensor:
        """The state at the opening marker, the mean of the name's states, and the mean over the entity's markers."""
        openings = states.gather(1, padded.markers[..., :1].expand(-1, -1, states.size(-1)))
        names = inside @ states / inside.sum(-1, keepdim=True).clamp_min(1)
        same_entity = (padded.entities[:, :, None] == padded.entities[:, None]).float()
        counts = same_entity.sum(-1)
        entities = same_entity @ openings / counts[..., None]
        is_topic = padded.entities == padded.entities[:, :1]  # a text is mostly about the first entity that it names
        features = [
            (padded.types[..., None] == id_keys(self.type_names).to(states.device)).float(),
            _bucket(counts, MENTION_COUNTS),
            is_topic[..., None].float(),
        ]
        return torch.cat([openings, names, entities], dim=-1) + self.mention_features(torch.cat(features, dim=-1))


def _attend_jointly(
    padded: _Padded, head_queries: Tensor, tail_queries: Tensor, keys: Tensor, values: Tensor
) -> Tensor:
    """The values that both mentions attend to: `[sequences, heads, tails, VALUE_SIZE]`."""
    positions = torch.arange(keys.size(1), device=keys.device)
    bias = -NEARNESS_SLOPE * (positions - padded.markers[..., :1]).abs().clamp_max(NEARNESS_RANGE)
    bias = bias.masked_fill(padded.ids[:, None] < 0, -torch.inf)
    from_heads = (head_queries @ keys.mT / math.sqrt(KEY_SIZE) + bias).softmax(-1)
    from_tails = (tail_queries @ keys.mT / math.sqrt(KEY_SIZE) + bias).softmax(-1)
    products = from_heads[:, :, None] * from_tails[:, None]  # [sequences, heads, tails, tokens]
    sums = (products.flatten(1, 2) @ values).unflatten(1, products.shape[1:3])
    return sums / (from_heads @ from_tails.mT + 1e-12)[..., None]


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
        markers=pad(mentions[:, :2], mention_counts, 0),
        entities=pad(mentions[:, 2], mention_counts, -1),
        sentences=pad(mentions[:, 3], mention_counts, 0),
        types=pad(mentions[:, 4], mention_counts, 0),
    )


def _lay_out_sentence(ids: list[int], types: list[str], tokenizer: SentenceTokenizer) -> _Sequence:
    sequence = np.array([*tokenizer.prefix, *tokenizer.window(ids), *tokenizer.suffix])
    markers = np.array([np.flatnonzero(sequence == marker)[0] for marker in tokenizer.marker_ids]).reshape(2, 2)
    sequence[markers[1]] = tokenizer.marker_ids[:2]
    order = np.argsort(markers[:, 0])  # the mentions stand in the order of the text
    return _Sequence(sequence, markers[order], order, np.zeros(2, np.int64), [types[row] for row in order], order[None])


def _lay_out_window(pairs: WindowPairs, tokenizer: SentenceTokenizer) -> _Sequence:
    window = pairs.window
    offsets = window.spans.ravel()
    is_opening = np.arange(len(offsets)) % 2 == 0
    is_empty = np.repeat(window.spans[:, 0] == window.spans[:, 1], 2)
    order = np.lexsort((is_opening | is_empty, offsets))  # at one token, mentions close before others open
    signs = np.where(is_opening, *tokenizer.marker_ids[:2])
    marked = np.insert(window.ids, offsets[order], signs[order])
    markers = np.empty_like(offsets)
    markers[order] = offsets[order] + np.arange(len(order)) + len(tokenizer.prefix)
    ids = np.concatenate([tokenizer.prefix, marked, tokenizer.suffix]).astype(np.int64)
    types = [type_key(window.types[entity]) for entity in window.entities.tolist()]
    return _Sequence(ids, markers.reshape(-1, 2), window.entities, window.sentences, types, pairs.mention_pairs)


def _as_tensors(sequences: Sequence[_Sequence]) -> dict[str, Tensor]:
    mentions = np.concatenate([np.column_stack([each.markers, each.entities, each.sentences]) for each in sequences])
    types = id_keys(name for each in sequences for name in each.types)
    return {
        "input_ids": torch.from_numpy(np.concatenate([each.ids for each in sequences])),  # [tokens]
        "lengths": long_tensor(len(each.ids) for each in sequences),  # [sequences]
        # [mentions, 5]: its two markers' places in its sequence, its entity, its sentence and the key of its type
        "mentions": torch.cat([torch.from_numpy(mentions), types[:, None]], dim=1),
        "mention_counts": long_tensor(len(each.markers) for each in sequences),  # [sequences]
        "mention_pairs": torch.from_numpy(np.concatenate([each.mention_pairs for each in sequences])),  # [rows, 2]
        "pair_counts": long_tensor(len(each.mention_pairs) for each in sequences),  # [sequences]
    }


class MentionPairHead(Head[MentionPairs]):
    """Each pair of mentions has a logit for each relation. Two entities' logit is the logsumexp of their mentions'."""

    prior = -3.0  # most pairs have no relation
    most_support = 8  # times the best row's, or many idle rows would outvote one that states a fact
    positive_weight = 8.0  # α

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
        """ATGL: one softmax over the relations and a threshold at 0, `−α Σ log p_true − log p_threshold`."""
        _, logits = self.classify(pairs)
        targets = self.relations.without_na(labels).to(logits)
        log_total = F.softplus(logits.logsumexp(-1))
        true_terms = (targets * (log_total[:, None] - logits)).sum(-1)
        return (self.positive_weight * true_terms + log_total).mean()

    def predict(self, pairs: MentionPairs) -> BagOutput:
        """NA scores what the best relation does not. The evidence is each row's share of the sum."""
        row_logits, logits = self.classify(pairs)
        scores = self.relations.with_na(-logits.amax(-1), logits).sigmoid()
        evidence = pairs.bags.softmax(self.relations.with_na(-row_logits.amax(-1), row_logits))
        return BagOutput(scores=scores, evidence=evidence)
