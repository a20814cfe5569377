"""Two ways to run an encoder on one chunk of sequences: flat for the BERT family, padded for all others."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .attention import Attention, round_up
from .dense import Dense, DenseFactory
from .segments import offsets_within


@dataclass
class Chunk:
    """Sequences end to end, longest text first."""

    input_ids: np.ndarray  # [tokens]
    positions: np.ndarray  # [tokens], each token's place in its sequence
    lengths: np.ndarray  # [sequences]
    text_lengths: np.ndarray  # [sequences]; tokens past these are padding that attends but is not attended to
    wanted: np.ndarray  # [outputs], the tokens whose states are needed, sequence by sequence
    wanted_counts: np.ndarray  # [sequences]
    width: int  # the length that a padded batch of them has

    @property
    def is_text(self) -> np.ndarray:
        return offsets_within(self.lengths) < np.repeat(self.text_lengths, self.lengths)


class _Family(NamedTuple):
    layers: str
    parts: tuple[str, ...]  # query, key, value, attention output, its norm, up, down, their norm
    activation: str
    dropout: str
    positions_follow_padding: bool = False


_BERT = _Family(
    "encoder.layer",
    (
        *("attention.self.query", "attention.self.key", "attention.self.value"),
        *("attention.output.dense", "attention.output.LayerNorm"),
        *("intermediate.dense", "output.dense", "output.LayerNorm"),
    ),
    "hidden_act",
    "hidden_dropout_prob",
)
_ROBERTA = _BERT._replace(positions_follow_padding=True)
_DISTILBERT = _Family(
    "transformer.layer",
    (
        *("attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin", "sa_layer_norm"),
        *("ffn.lin1", "ffn.lin2", "output_layer_norm"),
    ),
    "activation",
    "dropout",
)
# An allow-list: an encoder with rotary or relative positions would run flat without an error, and be wrong.
_FAMILIES = {
    "bert": _BERT,
    "electra": _BERT,
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "camembert": _ROBERTA,
    "distilbert": _DISTILBERT,
}


def runs_flat(config: Any) -> bool:
    family = _FAMILIES.get(config.model_type)
    return bool(family and getattr(config, family.activation) == "gelu" and not getattr(config, "is_decoder", False))


def max_positions(config: Any) -> int | None:
    """The longest sequence that the encoder takes, if it has a limit."""
    positions = getattr(config, "max_position_embeddings", None)
    if positions is not None and positions % 8 == 2:  # 514 and the like: RoBERTa's heirs reserve two rows
        return positions - 2
    return positions


def dropout(states: Tensor, rate: float) -> Tensor:
    """`F.dropout` with, on a CPU, four decisions from each draw of a faster generator. torch's state seeds it."""
    if not rate or not states.is_cpu or torch.compiler.is_compiling():
        return F.dropout(states, rate, training=rate > 0)
    draws = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(-(-states.numel() // 4))
    keep = draws.view(np.uint16)[: states.numel()] >= round(rate * 2**16)
    return states * torch.from_numpy(keep.view(np.uint8)).view_as(states).to(states.dtype).div_(1 - rate)


class _Layer(NamedTuple):
    project: Dense
    merge: Dense
    attention_norm: Dense
    up: Dense
    down: Dense
    output_norm: Dense


def _after_attention(layer: _Layer, states: Tensor, context: Tensor, rate: float) -> Tensor:
    states = layer.attention_norm(dropout(layer.merge(context), rate).add_(states))
    return layer.output_norm(dropout(layer.down(layer.up(states)), rate).add_(states))


def _norm(module: nn.LayerNorm, dtype: torch.dtype) -> Dense:
    # CPU kernels, and autocast, take float32 parameters with any input. Elsewhere the types must agree.
    kind = torch.float32 if module.weight.is_cpu or torch.is_autocast_enabled(module.weight.device.type) else dtype
    weight, bias = module.weight.to(kind), module.bias.to(kind)
    return lambda states: F.layer_norm(states, module.normalized_shape, weight, bias, module.eps).to(dtype)


class FlatEncoder:
    """A BERT-family encoder's weights applied to one run of tokens. The last layer computes only the wanted states."""

    def __init__(self, encoder: Any, dense: DenseFactory, dtype: torch.dtype, training: bool, compiled: bool) -> None:
        self.encoder, self.device, self.dtype, self.training = encoder, encoder.device, dtype, training
        self.family = _FAMILIES[encoder.config.model_type]
        self.dropout_rate = getattr(encoder.config, self.family.dropout) if training else 0.0
        self.after_attention: Callable[..., Tensor] = _after_attention
        if compiled:
            self.after_attention = torch.compile(_after_attention, dynamic=True)
        self.layers = []
        for layer in attrgetter(self.family.layers)(encoder):
            query, key, value, merge, attention_norm, up, down, output_norm = attrgetter(*self.family.parts)(layer)
            self.layers.append(
                _Layer(
                    project=dense([query, key, value], False, dtype),
                    merge=dense([merge], False, dtype),
                    attention_norm=_norm(attention_norm, dtype),
                    up=dense([up], True, dtype),
                    down=dense([down], False, dtype),
                    output_norm=_norm(output_norm, dtype),
                )
            )

    def __call__(self, chunk: Chunk) -> Tensor:
        states = self._embed(chunk)  # [tokens and filler, hidden]
        heads = self.encoder.config.num_attention_heads
        attend = self._plan(chunk, np.arange(len(chunk.input_ids)), chunk.lengths, len(states), states)
        # Planned before the first layer: a copy to a GPU waits for all the work queued there.
        wanted, attend_last = None, attend
        if not np.array_equal(chunk.wanted, np.arange(len(chunk.input_ids))):
            wanted = self._filled(chunk.wanted)
            attend_last = self._plan(chunk, chunk.wanted, chunk.wanted_counts, len(wanted), states)
        for layer in self.layers:
            projections = layer.project(states)
            if layer is self.layers[-1] and wanted is not None:
                states, attend = states.index_select(0, wanted), attend_last
            states = self.after_attention(layer, states, attend(projections, heads), self.dropout_rate)
        return states[: len(chunk.wanted)]

    def _filled(self, values: np.ndarray) -> Tensor:
        """`values`, then zeros up to one of a few sizes."""
        filled = np.zeros(round_up(np.array(len(values)), per_octave=16), dtype=np.int64)
        filled[: len(values)] = values
        return torch.from_numpy(filled).to(self.device)

    def _embed(self, chunk: Chunk) -> Tensor:
        positions = chunk.positions
        if self.family.positions_follow_padding:
            positions = self.encoder.config.pad_token_id + (positions + 1) * chunk.is_text
        tables = self.encoder.embeddings
        states = tables.word_embeddings(self._filled(chunk.input_ids))
        if hasattr(tables, "token_type_embeddings"):
            states = states + tables.token_type_embeddings.weight[0]
        states = dropout(
            tables.LayerNorm(states + tables.position_embeddings(self._filled(positions))), self.dropout_rate
        )
        if hasattr(self.encoder, "embeddings_project"):
            states = self.encoder.embeddings_project(states)
        return states.to(self.dtype)

    def _plan(self, chunk: Chunk, queries: np.ndarray, counts: np.ndarray, rows: int, like: Tensor) -> Attention:
        starts = chunk.lengths.cumsum() - chunk.lengths
        return Attention(starts, chunk.text_lengths, queries, counts, rows, self._widths_per_octave(), like)

    def _widths_per_octave(self) -> int:
        # A training step has few sequences of each length, and a GPU few launches to spare: both want wide groups.
        return 1 if self.device.type != "cpu" else 2 if self.training else 8


class PaddedEncoder:
    """Any encoder through its own `forward`, with padding."""

    def __init__(self, encoder: Any) -> None:
        self.encoder, self.device = encoder, encoder.device

    def __call__(self, chunk: Chunk) -> Tensor:
        sequences, width = len(chunk.lengths), chunk.width
        slots = np.repeat(np.arange(sequences) * width, chunk.lengths) + chunk.positions
        input_ids = np.full(sequences * width, self.encoder.config.pad_token_id or 0)
        input_ids[slots] = chunk.input_ids
        mask = np.arange(width) < chunk.text_lengths[:, None]
        states = self.encoder(
            input_ids=torch.from_numpy(input_ids).view(sequences, width).to(self.device),
            attention_mask=torch.from_numpy(mask).long().to(self.device),
        ).last_hidden_state
        return states.flatten(0, 1).index_select(0, torch.from_numpy(slots[chunk.wanted]).to(self.device))
