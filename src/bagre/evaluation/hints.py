"""Finding out why a model scores next to nothing on a file, by trying the usual mistakes on a sample of it."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import datasets
import numpy as np

from ..data_scripts.columns import list_sizes
from ..inference.scorer import Scorer
from ..modeling import InputError
from ..modeling.records import Bag, find_mentions

logger = logging.getLogger(__name__)

_NEAR_ZERO_F1 = 0.2
_LEAST_GAIN = 0.3  # in F1, before a cause is said to fit
_SAMPLE_BAGS = 300
_SAMPLE_SENTENCES = 8
_LEAST_BAGS_TO_RENAME = 2  # a label with one bag always agrees with itself
_WORD = re.compile(r"\w+|[^\w\s]")

Labels = list[set[str]]  # for each bag
Change = Callable[[Bag], Bag]


def explain_low_score(scorer: Scorer, bags: datasets.Dataset, metrics: Mapping[str, float]) -> str | None:
    """Where F1 is near zero, log and return the likely cause."""
    if metrics["micro_f1"] >= _NEAR_ZERO_F1:
        return None
    sample = _draw_sample(bags)
    gold = [set(bag["relations"]) for bag in sample]
    predicted = _predict(scorer, sample)
    trials = [_try_renaming(scorer, predicted, gold)]
    for change, cause in _changes():
        trials.append((_f1(_predict(scorer, list(map(change, sample))), gold), cause))
    best_f1, cause = max(trials, key=lambda trial: trial[0])
    if best_f1 >= _f1(predicted, gold) + _LEAST_GAIN:
        hint = f"F1 is near zero, and {cause}. With that mended, it is {best_f1:.2f} on a sample"
    elif scorer.model.method.reads_documents and metrics["max_micro_f1"] >= metrics["micro_f1"] + _LEAST_GAIN:
        hint = (
            "F1 on the bags is near zero, because the threshold that suits whole documents does not suit these single "
            f"sentences. At their own best threshold, it is {metrics['max_micro_f1']:.2f}"
        )
    else:
        hint = (
            "F1 is near zero. Swapping head and tail, renaming the labels and moving the spans do not help, so the "
            "model may need more training, or training on text of this kind"
        )
    logger.warning("%s", hint)
    return hint


def _draw_sample(bags: datasets.Dataset) -> list[Bag]:
    """Bags from all over the file. Those with a relation come first, so that rare ones are not missed."""
    order = np.random.default_rng(0).permutation(len(bags))
    is_na = list_sizes(bags, "relations")[order] == 0
    rows = np.concatenate([order[~is_na][:_SAMPLE_BAGS], order[is_na][: _SAMPLE_BAGS // 3]])
    records = bags.select_columns(["head", "tail", "relations", "sentences"]).with_format("arrow")[rows].to_pylist()
    return [bag | {"sentences": bag["sentences"][:_SAMPLE_SENTENCES]} for bag in records]


def _predict(scorer: Scorer, bags: Sequence[Bag]) -> Labels:
    predictions = scorer(scorer.processor.prepare(bags)).predictions(scorer.config.threshold)
    return [{each["relation"] for each in found} for found in predictions]


def _f1(predicted: Labels, gold: Labels) -> float:
    hits = sum(len(found & wanted) for found, wanted in zip(predicted, gold, strict=True))
    return 2 * hits / (sum(map(len, predicted)) + sum(map(len, gold)))


def _try_renaming(scorer: Scorer, predicted: Labels, gold: Labels) -> tuple[float, str]:
    """Give each of the file's labels the name that the model mostly predicts for it. No two get the same."""
    together: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for found, wanted in zip(predicted, gold, strict=True):
        for label in sorted(wanted):
            together[label].update(sorted(found))
    renamed: dict[str, str] = {}
    for label, counts in sorted(together.items(), key=lambda item: -item[1].total()):
        for relation, count in counts.most_common(1):
            is_supported = count >= _LEAST_BAGS_TO_RENAME or label not in scorer.relations
            if is_supported and relation not in renamed.values():
                renamed[label] = relation
    examples = [f"{label!r} looks like its {relation!r}" for label, relation in renamed.items() if label != relation]
    cause = f"the file's labels do not match the model's: {', '.join(examples[:5])}"
    return _f1(predicted, [{renamed.get(label, label) for label in wanted} for wanted in gold]), cause


def _changes() -> Iterator[tuple[Change, str]]:
    yield _swap, "head and tail look swapped: the model reads these relations in the other direction"
    yield _look_names_up, "the spans look shifted: they miss the names, so mend them or leave them out"
    yield partial(_shift_spans, -1), "the spans look shifted by a word: they start one too late. Do they count from 1?"
    yield partial(_shift_spans, 1), "the spans look shifted by a word: they start one too early"


def _swap(bag: Bag) -> Bag:
    def swapped(record: Mapping[str, Any]) -> dict[str, Any]:
        return {**record, "head": record["tail"], "tail": record["head"]}

    return swapped(bag) | {"sentences": list(map(swapped, bag["sentences"]))}


def _look_names_up(bag: Bag) -> Bag:
    sentences = []
    for sentence in bag["sentences"]:
        try:
            head, tail = find_mentions(sentence["text"], bag["head"]["name"], bag["tail"]["name"])
        except InputError:
            head, tail = sentence["head"], sentence["tail"]
        sentences.append({**sentence, "head": head, "tail": tail})
    return {**bag, "sentences": sentences}


def _shift_spans(words: int, bag: Bag) -> Bag:
    sentences = []
    for sentence in bag["sentences"]:
        spans = {role: _shift(sentence["text"], sentence[role], words) for role in ("head", "tail")}
        sentences.append({**sentence, **spans})
    return {**bag, "sentences": sentences}


def _shift(text: str, span: Sequence[int], words: int) -> Sequence[int]:
    """The span moved by some words, or as it is where that would leave the text."""
    start, end = span
    nearby = [match.span() for match in _WORD.finditer(text, max(start - 100, 0), end + 100)]
    moved = [index + words for index, (first, last) in enumerate(nearby) if first < end and start < last]
    if not moved or moved[0] < 0 or moved[-1] >= len(nearby):
        return span
    return nearby[moved[0]][0], nearby[moved[-1]][1]
