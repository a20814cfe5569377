"""CIL's two altered copies of each training sentence: one with unimportant words replaced, and one with masks."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from ..modeling import BagProcessor, InputError

_WORD = re.compile(r"\w+")
_REPLACED_SHARE, _MOST_REPLACED, _MASKED_SHARE = 0.3, 10, 0.15
_SUBSTITUTES = 1000


class WordReplacer:
    """Replaces the words with the lowest TF-IDF by other words of low weight, and never touches a mention."""

    def __init__(self, texts: Iterable[str]) -> None:
        frequencies: Counter[str] = Counter()
        sentences = 0
        for text in texts:
            sentences += 1
            frequencies.update(set(_WORD.findall(text.lower())))
        self.idf = {word: math.log(sentences / count) for word, count in frequencies.items()}
        common = sorted(frequencies, key=lambda word: (-frequencies[word], word))[:_SUBSTITUTES]
        self.substitutes = common or ["the"]
        self.cumulative = np.cumsum([frequencies[word] or 1 for word in self.substitutes])

    def __call__(self, sentence: Mapping[str, Any], random: np.random.Generator) -> dict[str, Any]:
        text, spans = sentence["text"], {role: sentence[role] for role in ("head", "tail")}
        counts = Counter(_WORD.findall(text.lower()))
        cuts = sorted({0, len(text), *spans["head"], *spans["tail"]})
        altered, moved = "", {0: 0}
        for start, end in pairwise(cuts):
            in_mention = any(first <= start < last for first, last in spans.values())
            altered += text[start:end] if in_mention else self._stretch(text[start:end], counts, random)
            moved[end] = len(altered)
        return {"text": altered} | {role: (moved[start], moved[end]) for role, (start, end) in spans.items()}

    def _stretch(self, text: str, counts: Counter[str], random: np.random.Generator) -> str:
        words = list(_WORD.finditer(text))
        size = min(int(_REPLACED_SHARE * len(words) + random.random()), _MOST_REPLACED)
        weights = [counts[word] * self.idf.get(word, math.inf) for word in (match[0].lower() for match in words)]
        chosen = np.sort(np.lexsort((random.random(len(words)), np.array(weights)))[:size])[::-1]
        draws = np.searchsorted(self.cumulative, random.random(size) * self.cumulative[-1])
        for index, draw in zip(chosen, draws, strict=True):
            if self.substitutes[draw] == words[index][0].lower():
                draw = (draw + 1) % len(self.substitutes)
            text = text[: words[index].start()] + self.substitutes[draw] + text[words[index].end() :]
        return text


class CilViews:
    """The `views` input of `BertForBagRE`, less the ramp of the contrastive loss, which the trainer knows."""

    def __init__(self, texts: Iterable[str], processor: BagProcessor) -> None:
        if processor.tokenizer.mask_token_id is None:
            raise InputError("cil needs an encoder whose tokenizer has a mask token")
        self.replace_words, self.processor = WordReplacer(texts), processor
        self.mask_id, self.vocabulary_size = processor.tokenizer.mask_token_id, processor.tokenizer.vocab_size

    def __call__(
        self, bags: list[dict[str, Any]], inputs: dict[str, Any], random: np.random.Generator
    ) -> dict[str, Any]:
        altered = [self.replace_words(sentence, random) for bag in bags for sentence in bag["sentences"]]
        return {
            "positives": self.processor.sentence_inputs(self.processor.sentence_tokenizer(altered)),
            "masked": self._mask(inputs["input_ids"].numpy(), random) | {"lengths": inputs["lengths"]},
        }

    def _mask(self, input_ids: np.ndarray, random: np.random.Generator) -> dict[str, torch.Tensor]:
        """BERT's recipe: of the tokens to predict, 80% are masked, 10% random and 10% left."""
        ordinary = np.flatnonzero(~np.isin(input_ids, list(self.processor.sentence_tokenizer.special_ids)))
        ordinary = ordinary if len(ordinary) else np.arange(len(input_ids))
        positions = np.sort(random.choice(ordinary, math.ceil(_MASKED_SHARE * len(ordinary)), replace=False))
        masked, fate = input_ids.copy(), random.random(len(positions))
        masked[positions[fate < 0.9]] = random.integers(self.vocabulary_size, size=(fate < 0.9).sum())
        masked[positions[fate < 0.8]] = self.mask_id
        arrays = {"input_ids": masked, "positions": positions, "targets": input_ids[positions]}
        return {name: torch.from_numpy(array) for name, array in arrays.items()}
