"""Whole documents as the store keeps them, and as `align` labels them for training."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa

from ..data_scripts.document import Document
from ..data_scripts.json_files import json_values
from ..modeling.errors import InputError
from ..modeling.windows import MarkedText
from .store import Store, documents
from .store.schema import DOCUMENTS

LABELLED_DOCUMENTS = "documents.jsonl"
_ENTITY_FIELDS = ("id", "name", "type", "labelled")
_BLOCK_CHARACTERS = 8000  # a longer document is labelled, and held out, in blocks of whole sentences


class StoredDocument(NamedTuple):
    """A document that mentions two entities or more."""

    id: str
    page: int | None
    start: int  # of the text in the whole document
    marked: MarkedText
    entities: list[dict[str, Any]]  # each one's key, id, name and type, and whether it is `labelled`


@dataclass
class LabelledDocument:
    """A text with the facts that the KB has between its entities."""

    marked: MarkedText
    entity_ids: list[str]
    is_labelled: np.ndarray  # [entities]; a pair of two such entities that has no fact is trained as NA
    facts: list[tuple[int, str, int]]  # head, relation, tail


def tabulate_documents(annotated: Sequence[Document]) -> pa.Table:
    """The store's table of the documents that mention two entities or more."""
    rows = []
    for document in annotated:
        if document.mention_rows is None or len(document.mention_rows) < 2 or not document.sentence_edges:
            continue
        (starts, ends, keys), is_anaphor = document.linked_mentions()
        if len(keys) and keys.min() != keys.max():
            place = document.id, document.page, document.start
            rows.append((*place, document.text, document.sentence_edges[:-1], starts, ends, keys, is_anaphor))
    if not rows:
        return DOCUMENTS.empty_table()
    return pa.table(list(map(list, zip(*rows, strict=True))), DOCUMENTS)


def read_documents(part: pa.Table, entities: pa.Table) -> Iterator[StoredDocument]:
    """The documents of one part of the store. `entities` is sorted by key."""
    all_keys = entities["key"].to_numpy()
    for row in part.to_pylist():
        keys, numbers = np.unique(np.array(row["keys"], np.uint64), return_inverse=True)
        own = entities.take(np.searchsorted(all_keys, keys)).to_pylist()
        spans = np.column_stack([row["starts"], row["ends"]])
        types = [entity["type"] or "" for entity in own]
        marked = MarkedText(row["text"], np.array(row["sentence_starts"]), spans, numbers, types)
        yield StoredDocument(row["document"], row["page"], row["start"], marked, own)


def write_labelled_documents(store: Store, file: IO[bytes]) -> None:
    """Write the store's documents with their facts as JSON Lines."""
    entities = documents.entities_of_documents(store)
    facts = defaultdict(list)
    for head, relation, tail in documents.facts_of_documents(store):
        facts[head].append((relation, tail))
    for number in documents.part_numbers(store.folder):
        for document in read_documents(documents.read_part(store.folder, number), entities):
            for record in _labelled_blocks(document, facts):
                file.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))


def _labelled_blocks(document: StoredDocument, facts: Mapping[int, list[tuple[str, int]]]) -> Iterator[dict[str, Any]]:
    marked = document.marked
    _, first_sentences = np.unique(marked.sentence_starts // _BLOCK_CHARACTERS, return_index=True)
    for start, end in pairwise([*marked.sentence_starts[first_sentences].tolist(), len(marked.text)]):
        rows = slice(*np.searchsorted(marked.spans[:, 0], [start, end]))
        present, numbers = np.unique(marked.entities[rows], return_inverse=True)
        if len(present) < 2:
            continue
        entities = [document.entities[entity] for entity in present.tolist()]
        number_of = {entity["key"]: number for number, entity in enumerate(entities)}
        sentence_starts = marked.sentence_starts[slice(*np.searchsorted(marked.sentence_starts, [start, end]))]
        yield {
            "source": document.id,
            "text": marked.text[start:end],
            "sentence_starts": (sentence_starts - start).tolist(),
            "entities": [{field: entity[field] for field in _ENTITY_FIELDS} for entity in entities],
            "mentions": np.column_stack([np.minimum(marked.spans[rows], end) - start, numbers]).tolist(),
            "facts": [
                (head, relation, number_of[tail_key])
                for head_key, head in number_of.items()
                for relation, tail_key in facts.get(head_key, ())
                if tail_key in number_of and tail_key != head_key
            ],
        }


def load_labelled_documents(path: str | os.PathLike) -> list[LabelledDocument]:
    """Read the file that `align` wrote."""
    loaded = []
    for where, record in json_values(Path(path)):
        try:
            entities = record["entities"]
            mentions = np.array(record["mentions"], np.int64).reshape(-1, 3)
            types = [entity["type"] or "" for entity in entities]
            marked = MarkedText(
                record["text"], np.array(record["sentence_starts"]), mentions[:, :2], mentions[:, 2], types
            )
            facts = [(int(head), str(relation), int(tail)) for head, relation, tail in record["facts"]]
            numbers = [*marked.entities.tolist(), *(number for fact in facts for number in fact[::2])]
            if not all(0 <= number < len(entities) for number in numbers) or marked.spans.max() > len(marked.text):
                raise ValueError
            is_labelled = np.array([entity["labelled"] for entity in entities], dtype=bool)
            loaded.append(LabelledDocument(marked, [entity["id"] for entity in entities], is_labelled, facts))
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"{path}, {where}: this is not a document as `bagre align` writes one: align again"
            ) from None
    return loaded
