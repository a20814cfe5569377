"""Finding mentions with a token-classification model."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import mode
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModelForTokenClassification, AutoTokenizer, PreTrainedModel

from ..backends.choice import frozen_backend, runs_flat
from ..backends.precision import resolve_dtype
from ..modeling import InputError
from ..modeling.backend import Sequences
from ..modeling.loading import load_quietly, read_config
from ..modeling.names import LETTER, Span, character_kind

DEFAULT_TAGGER = "dslim/bert-base-NER"
_SENTENCES_AT_ONCE = 512  # which bounds the memory that their states take
_PADDED_BATCH_SIZE = 32
_OVERLAP = 32  # tokens that two windows of a long sentence share
_NAME = re.compile(r"""\w(.*[^\s,;:'’"”])?""", re.DOTALL)
_LABEL = re.compile(r"(?:([BIESLU])[-_])?(.*)", re.DOTALL)
_OUTSIDE = "O"


class _Word(NamedTuple):
    """A word or a mark. It takes the label of its first token."""

    sentence: int
    start: int
    end: int
    token: int  # among the tokens of all the windows, end to end


class Tagger:
    """A token-classification model. It is loaded on first use, since documents with given mentions need none.

    Args:
        int8: Quantise it, if it is of the BERT family.
    """

    def __init__(self, name_or_path: str, device: torch.device, dtype: str = "auto", int8: bool = False) -> None:
        self.name = name_or_path
        self.device = device
        self.dtype = dtype
        self.int8 = int8

    def __call__(self, sentences: Sequence[str]) -> Iterator[tuple[int, Span, str]]:
        """The sentence, the span and the type of each mention."""
        for first in range(0, len(sentences), _SENTENCES_AT_ONCE):
            chosen = list(sentences[first : first + _SENTENCES_AT_ONCE])
            for row, (start, end), tag in _group_words(*self._model.label_words(chosen)):
                # Without the space, the emoji or the quote next to a name, which taggers take along.
                name = _NAME.search(chosen[row], start, end)
                if name:
                    yield first + row, name.span(), tag

    @cached_property
    def _model(self) -> "_WordLabeller":
        config = read_config(self.name)
        if not any("TokenClassification" in each for each in config.architectures or ()):
            raise InputError(f"{self.name} is not a token-classification model: choose one such as {DEFAULT_TAGGER}")
        model, missing = load_quietly(AutoModelForTokenClassification, self.name)
        if missing:
            raise InputError(f"{self.name} lacks {len(missing)} weights, such as {missing[0]}")
        return _WordLabeller(self.name, model.to(self.device).eval(), resolve_dtype(self.dtype, self.device), self.int8)


class _WordLabeller:
    """Runs a tagger: without padding and on the fast back end if it is of the BERT family, or else by its `forward`."""

    def __init__(self, name_or_path: str, model: PreTrainedModel, dtype: torch.dtype, int8: bool) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name_or_path, split_special_tokens=True)
        positions = getattr(model.config, "max_position_embeddings", 512)
        self.max_length = min(self.tokenizer.model_max_length, positions - 2)
        self.labels = model.config.id2label or {}
        self.model = model
        self.classifier = getattr(model, "classifier", None)
        self.backend = None
        encoder = model.base_model
        if isinstance(self.classifier, nn.Linear) and isinstance(encoder, PreTrainedModel) and runs_flat(encoder):
            self.backend = frozen_backend(encoder, dtype, int8)
        else:
            model.to(dtype)

    @torch.no_grad()
    def label_words(self, sentences: list[str]) -> tuple[list[_Word], list[str]]:
        """The words of the sentences in their order, and the label of each."""
        overlap = min(_OVERLAP, self.max_length // 4)
        windows = self.tokenizer(
            sentences,
            truncation=True,
            max_length=self.max_length,
            stride=overlap,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        words = _find_words(sentences, windows["overflow_to_sample_mapping"], windows["offset_mapping"], overlap)
        if not words:
            return [], []
        logits = self._score(windows["input_ids"], np.array([word.token for word in words]))
        return words, [self.labels[label] for label in logits.argmax(-1).tolist()]

    def _score(self, windows: list[list[int]], wanted: np.ndarray) -> Tensor:
        """The logits of the wanted tokens, `[wanted, labels]`."""
        ids = [torch.tensor(window) for window in windows]
        lengths = torch.tensor([len(window) for window in windows])
        if self.backend and self.classifier:
            return self.classifier(self.backend(Sequences.of_text(torch.cat(ids), lengths), wanted))
        logits = {}
        for rows in lengths.argsort(stable=True).split(_PADDED_BATCH_SIZE):
            padded = nn.utils.rnn.pad_sequence([ids[row] for row in rows], True, self.tokenizer.pad_token_id or 0)
            mask = torch.arange(padded.shape[1]) < lengths[rows, None]
            output = self.model(
                input_ids=padded.to(self.model.device), attention_mask=mask.long().to(self.model.device)
            )
            for row, own_logits in zip(rows.tolist(), output.logits.cpu(), strict=True):
                logits[row] = own_logits[: len(windows[row])]
        return torch.cat([logits[row] for row in range(len(windows))])[wanted]


def _find_words(sentences: list[str], owners: list[int], offsets: list[list[Span]], overlap: int) -> list[_Word]:
    """The words of the windows. Where two overlap, each gives the words in the half that is nearer its middle."""
    words: list[_Word] = []
    first_token = 0
    for window, (sentence, spans) in enumerate(zip(owners, offsets, strict=True)):
        text = sentences[sentence]
        is_continued = owners[window + 1 : window + 2] == [sentence]
        stop = len(spans) - overlap // 2 if is_continued else len(spans)
        for token, (start, end) in enumerate(spans[:stop], first_token):
            last = words[-1] if words and words[-1].sentence == sentence else None
            if not text[start:end].strip() or (last and end <= last.end):  # a special token, or one that was read
                continue
            if last and start <= last.end and character_kind(text[start - 1]) == character_kind(text[start]) == LETTER:
                words[-1] = last._replace(end=end)
            else:
                words.append(_Word(sentence, start, end, token))
        first_token += len(spans)
    return words


def _group_words(words: list[_Word], labels: list[str]) -> Iterator[tuple[int, Span, str]]:
    """The mentions that the labels mark, in any of the schemes IO, BIO, BIOES and BILOU.

    A tagger often changes the type within a long name. After a `B`, which shows that it marks where names begin, an
    `I` of any type therefore continues the name. That takes the type of most of its words, or else of its later ones.
    """
    mentions: list[list[tuple[_Word, str]]] = []
    is_open = has_beginning = False
    for word, label in zip(words, labels, strict=True):
        position, tag = _LABEL.findall(label)[0]
        if tag == _OUTSIDE:
            is_open = False
            continue
        continues = is_open and position not in ("B", "S", "U")
        if continues:
            last_word, last_tag = mentions[-1][-1]
            continues = last_word.sentence == word.sentence and (has_beginning or tag == last_tag)
        if not continues:
            mentions.append([])
            has_beginning = position == "B"
        mentions[-1].append((word, tag))
        is_open = position not in ("E", "L", "S", "U")
    for mention in mentions:
        (first, _), (last, _) = mention[0], mention[-1]
        yield first.sentence, (first.start, last.end), mode(tag for _, tag in reversed(mention))
