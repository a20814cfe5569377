"""Passage-Att (Rathore et al. 2021): a bag's sentences are read together, and each relation attends over the tokens."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import initialization as init

from .configuration_bagre import PassageAttConfig
from .heads import Float32Linear
from .modeling_base import BagModel, BagOutput
from .runner import Runner
from .segments import Segments, offsets_within


class PassageHead(nn.Module):
    """§3.3: a query per relation, and one linear classifier for all of them.

    `w · Σ α_j z_j + b = Σ α_j (w · z_j + b)`, so a token's state is needed only for its attention logits and one value.
    """

    def __init__(self, config: PassageAttConfig) -> None:
        super().__init__()
        self.queries = Float32Linear(config.text_config.hidden_size, config.num_labels, bias=False)
        self.classifier = Float32Linear(config.text_config.hidden_size, 1)

    def forward(self, states: Tensor) -> Tensor:
        with torch.autocast(states.device.type, enabled=False):
            states = states.float()
            return torch.cat([self.queries(states), self.classifier(states)], dim=1)  # [tokens, labels + 1]


class BertForPassageAtt(BagModel):
    """A bag that fills several passages gets the highest of their scores for each relation."""

    config_class = PassageAttConfig

    def __init__(self, config: PassageAttConfig, encoder: nn.Module | None = None) -> None:
        super().__init__(config, encoder)
        self.head = PassageHead(config)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        # Relations differ only in their queries. Started small, these all attend alike, and learning stalls.
        if module is self.head.queries:
            init.normal_(module.weight, std=module.in_features**-0.5)
        else:
            super()._init_weights(module)

    def forward(
        self,
        input_ids: Tensor,  # [tokens], the passages end to end, without padding
        lengths: Tensor,  # [passages]
        passage_counts: Tensor,  # [bags]
        token_sentences: Tensor,  # [tokens], the sentence that a token is from, or −1 for [CLS] and [SEP]
        bag_sizes: Tensor,  # [bags], in sentences
        labels: Tensor | None = None,  # [bags, labels], true for each of a bag's relations, or else for NA
        runner: Runner | None = None,
    ) -> BagOutput:
        text_lengths = lengths.numpy(force=True)
        sizes, positions, log_weights = self._add_padding(text_lengths)
        is_text = offsets_within(sizes) < np.repeat(text_lengths, sizes)
        padded_ids = np.full(len(positions), self.encoder.config.pad_token_id or 0)
        padded_ids[is_text] = input_ids.numpy(force=True)
        run = runner or Runner.live(self.encoder)
        width = None if self.config.passage_padding == "none" else self.config.max_length
        tokens = run(padded_ids, sizes, positions=positions, text_lengths=text_lengths, width=width, readout=self.head)

        device = tokens.device
        attention_logits, values = tokens[:, :-1], tokens[:, -1:]
        passages, bags = Segments(torch.from_numpy(sizes), device), Segments(passage_counts, device)
        attention = passages.softmax(attention_logits + torch.from_numpy(log_weights).to(device)[:, None])
        passage_logits = passages.sum(attention * values)  # [passages, labels]
        logits = bags.max(passage_logits)

        loss = None
        if labels is not None:
            loss = F.binary_cross_entropy_with_logits(logits, labels.to(logits), reduction="sum") / len(logits)
            if self.training:
                return BagOutput(loss=loss)

        # Evidence: a passage's attention on each sentence, times that passage's share of the bag's probability.
        text_mask = torch.from_numpy(is_text).to(device)
        owners = torch.full((len(positions),), -1, device=device)
        owners[text_mask] = token_sentences.to(device)
        on_text = passages.softmax(attention_logits.masked_fill(owners[:, None] < 0, -torch.inf))
        shares = bags.softmax(F.logsigmoid(passage_logits))  # [passages, labels]
        weights = on_text * passages.spread(shares)
        evidence = weights.new_zeros(int(bag_sizes.sum()), weights.size(1)).index_add(0, owners.clamp_min(0), weights)
        on_padding = bags.sum(shares * passages.sum(attention * ~text_mask[:, None]))
        return BagOutput(loss, logits.sigmoid(), evidence, on_padding)

    def _add_padding(self, text_lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each passage's size with padding, then each token's position and the log of how many it stands for.

        Padding attends to the text but nothing attends to it, so leaving most of it out changes no other state. One
        position from each of a few equal stretches, weighted by the stretch, estimates the sum over all of them.
        """
        config = self.config
        room = config.max_length - text_lengths
        most = {"sampled": config.padding_samples, "full": config.max_length, "none": 0}[config.passage_padding]
        counts = np.minimum(room, most)
        sizes = text_lengths + counts
        positions, log_weights = offsets_within(sizes), np.zeros(sizes.sum(), dtype=np.float32)
        is_padding = positions >= np.repeat(text_lengths, sizes)
        stretch = np.repeat(room / np.maximum(counts, 1), counts)
        within = torch.rand(len(stretch)).numpy() if self.training else 0.5
        positions[is_padding] = np.repeat(text_lengths, counts) + np.floor((offsets_within(counts) + within) * stretch)
        log_weights[is_padding] = np.log(stretch)
        return sizes, positions, log_weights
