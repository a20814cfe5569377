"""The labelled documents in a folder from `bagre align`, which a method that reads documents trains on."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from ..corpus.documents import LABELLED_DOCUMENTS, LabelledDocument, load_labelled_documents
from ..data_scripts import load_bags
from ..data_scripts.columns import pairs
from ..data_scripts.json_files import json_values
from ..data_scripts.labels import LabelReader
from ..modeling import InputError
from .held_out import withhold_pairs

_OWN_KEYS = {"sentence_starts", "facts"}


def has_documents(folder: str | os.PathLike) -> bool:
    """Whether `align` wrote documents there. A folder of bags may hold the user's own corpus under the same name."""
    path = Path(folder, LABELLED_DOCUMENTS).expanduser()
    if not path.is_file() or not path.stat().st_size:
        return False
    _, first = next(json_values(path), (None, None))
    return isinstance(first, dict) and _OWN_KEYS.issubset(first)


def find_bags(folder: str | os.PathLike, split: str) -> Path | None:
    """The folder's bags of this split. It has none where too few facts have both entities in one sentence."""
    path = Path(folder, f"{split}.jsonl").expanduser()
    return path if path.is_file() and path.stat().st_size else None


def load_documents(folder: str | os.PathLike, na_label: Sequence[str] | None = None) -> list[LabelledDocument]:
    """The labelled documents in a folder from `align`, for `DocumentTrainer`.

    The pairs of the folder's test bags are marked, so that they are not trained on.

    Args:
        folder: The output of `align`.
        na_label: Relations of the KB that are to be trained as no relation.
    """
    if not has_documents(folder):
        raise InputError(f"{folder} has no {LABELLED_DOCUMENTS} from `bagre align`: align the corpus again")
    path = Path(folder, LABELLED_DOCUMENTS).expanduser()
    documents = load_labelled_documents(path)
    if na_label:
        labels = LabelReader(na_label)
        for document in documents:
            document.facts = [fact for fact in document.facts if labels.is_relation(fact[1], str(path))]
    test_file = find_bags(folder, "test")
    if test_file is None:
        return documents
    return withhold_pairs(documents, pairs(load_bags(test_file, na_label=na_label)))


def can_hold_out(documents: Collection[LabelledDocument]) -> bool:
    """Whether two texts state a fact that may be learnt, so that training and validation can each have one."""
    texts = set()
    for document in documents:
        is_trainable = document.trainable_pairs()
        if any(is_trainable[head, tail] for head, _, tail in document.facts):
            texts.add(document.marked.text)
        if len(texts) > 1:
            return True
    return False
