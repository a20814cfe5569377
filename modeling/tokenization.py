"""Sentences to token ids, with four markers around the two mentions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from tokenizers import Tokenizer
from transformers import AutoTokenizer

from .records import InputError

# Each marker starts as a copy of a bracket's embedding: distinct from the first step on, and already read as a bracket.
MARKERS = {"<head>": "[", "</head>": "]", "<tail>": "{", "</tail>": "}"}

_WORD = re.compile(r"\s*\S+")
_MAX_CACHED_WORDS = 1_000_000


def load_tokenizer(name_or_path: str) -> Any:
    """An encoder's tokenizer, with the markers added."""
    tokenizer = AutoTokenizer.from_pretrained(name_or_path)
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise InputError(f"{name_or_path} has no fast tokenizer: choose an encoder that comes with a tokenizer.json")
    tokenizer.add_tokens(list(MARKERS), special_tokens=True)
    return tokenizer


def _marked_words(sentence: Mapping[str, Any]) -> list[Any]:
    """The sentence's words, each with the space before it, and the markers' indices among them."""
    text, (head_start, head_end), (tail_start, tail_end) = sentence["text"], sentence["head"], sentence["tail"]
    # At one offset, mentions close before others open, and the outer mention opens first and closes last.
    cuts = sorted(
        [
            (head_start, 1, -head_end, 0, 0),
            (tail_start, 1, -tail_end, 1, 2),
            (tail_end, 0, -tail_start, 0, 3),
            (head_end, 0, -head_start, 1, 1),
        ]
    )
    words: list[Any] = []
    cursor = 0
    for offset, _, _, _, marker in cuts:
        words += _WORD.findall(text, cursor, offset)
        words.append(marker)
        # Byte-level tokenizers spell a word differently after a space, so the space stays with the next word.
        cursor += len(text[cursor:offset].rstrip())
    words += _WORD.findall(text, cursor)
    return words


class SentenceTokenizer:
    """Tokenises each distinct word once. Subword tokenizers never merge across a space, so the ids are theirs."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self.marker_ids: list[int] = tokenizer.convert_tokens_to_ids(list(MARKERS))
        special = {index for index, token in tokenizer.added_tokens_decoder.items() if token.special}
        self.special_ids = special - {tokenizer.unk_token_id}
        probe = tokenizer("a", return_special_tokens_mask=True)
        is_special = probe["special_tokens_mask"]
        self.prefix: list[int] = probe["input_ids"][: is_special.index(0)]
        self.suffix: list[int] = probe["input_ids"][len(is_special) - is_special[::-1].index(0) :]
        self._known: dict[Any, Sequence[int]] = {}

    def __call__(self, sentences: Iterable[Mapping[str, Any]]) -> list[list[int]]:
        """Ids of each sentence, with markers but without the encoder's opening and closing tokens."""
        marked = [_marked_words(sentence) for sentence in sentences]
        known = self._known
        if not 0 < len(known) < _MAX_CACHED_WORDS:
            known = self._known = {index: (marker,) for index, marker in enumerate(self.marker_ids)}
        if new_words := list(set(chain.from_iterable(marked)).difference(known)):
            known.update(zip(new_words, map(self._as_text, new_words, self._encode(new_words)), strict=True))
        return [list(chain.from_iterable(map(known.__getitem__, words))) for words in marked]

    @cached_property
    def backend(self) -> Tokenizer:
        """A copy that neither pads nor truncates, and reads `[SEP]` and the markers in a text as ordinary text."""
        backend = Tokenizer.from_str(self._tokenizer.backend_tokenizer.to_str())
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = True
        return backend

    def __getstate__(self) -> dict[str, Any]:
        # A copied `Tokenizer` forgets `encode_special_tokens`, so each copy makes its own.
        return {name: value for name, value in vars(self).items() if name != "backend"} | {"_known": {}}

    def _encode(self, texts: list[str]) -> list[list[int]]:
        try:
            return [each.ids for each in self.backend.encode_batch_fast(texts, add_special_tokens=False)]
        except TypeError:
            raise InputError("a sentence holds a lone surrogate, which is not valid Unicode: re-encode it") from None

    def _as_text(self, word: str, ids: list[int]) -> tuple[int, ...]:
        """Unigram vocabularies list `</s>` as an ordinary piece. Spell out a word that hit one."""
        if self.special_ids.isdisjoint(ids):
            return tuple(ids)
        return tuple(chain.from_iterable(self._encode(list(word))))

    def window(self, ids: list[int], size: int) -> list[int]:
        """At most `size` of the ids: those nearest the markers, and all that lie between the markers if they fit."""
        if len(ids) <= size:
            return ids
        markers = np.array([ids.index(marker) for marker in self.marker_ids])
        distance = np.abs(np.arange(len(ids))[:, None] - markers).min(axis=1)
        if markers.max() - markers.min() < size:
            distance[markers.min() : markers.max()] = 0
        return [ids[position] for position in np.sort(np.argsort(distance, kind="stable")[:size]).tolist()]
