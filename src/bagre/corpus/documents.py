"""Whole documents as the store keeps them, and as `align` labels them for training."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from ..annotation.gazetteer import entity_key
from ..annotation.spelling import spelling_key
from ..data_scripts.document import Document
from ..data_scripts.json_files import json_values
from ..data_scripts.readers.annotations import AnnotatedDocument, is_local_id
from ..data_scripts.schema import Triple
from ..modeling.errors import InputError
from ..modeling.windows import MarkedText
from .store import Store, documents
from .store.schema import DOCUMENTS

LABELLED_DOCUMENTS = "documents.jsonl"
_LISTS_OF_NUMBERS = ["sentence_starts", "starts", "ends", "keys", "is_anaphor"]
_ENTITY_FIELDS = ("id", "name", "type", "labelled")
# A long document is labelled, and held out, in blocks of whole sentences. A small corpus needs short ones to be split.
_MIN_BLOCK_CHARACTERS = 1000
_MAX_BLOCK_CHARACTERS = 8000
_MIN_BLOCKS = 20

KeyedFact = tuple[int, str, int]  # the head's key, the relation, and the tail's key


class StoredDocument(NamedTuple):
    """A document that mentions two entities or more."""

    id: str
    page: int | None
    start: int  # of the text in the whole document
    marked: MarkedText
    keys: np.ndarray  # [entities]
    facts: list[list[str]]  # the head id, the relation and the tail id of each fact that its annotation states
    is_extra: bool


@dataclass
class LabelledDocument:
    """A text with the facts that the KB has between its entities."""

    marked: MarkedText
    entity_ids: list[str]
    is_labelled: np.ndarray  # [entities]; a pair of two such entities that has no fact is trained as NA
    facts: list[tuple[int, str, int]]  # head, relation, tail
    facts_out_of_reach: Sequence[Triple] = ()  # that its annotation states, but whose entities share no block
    test_pairs: Sequence[tuple[int, int]] = ()  # of entities; a test set measures them, so they are not trained
    is_extra: bool = False  # kept for its facts beside a random sample of a large corpus, so it must not be held out

    def trainable_pairs(self) -> np.ndarray:
        """`[entities, entities]`, true for the pairs that training may learn from."""
        is_trainable = self.is_labelled[:, None] & self.is_labelled
        for head, tail in self.test_pairs:
            is_trainable[head, tail] = is_trainable[tail, head] = False
        return is_trainable


def tabulate_documents(annotated: Sequence[Document], is_extra: Sequence[bool] | None = None) -> pa.Table:
    """The store's table of the documents that mention an entity. One that has no pair is kept without its text.

    Args:
        is_extra: Whether each was chosen for its facts, and not at random. By default none was.
    """
    rows: list[dict[str, Any]] = []
    for number, document in enumerate(annotated):
        if not document.sentence_edges:
            continue
        mentions, is_anaphor = document.linked_mentions()
        if not len(mentions.keys):
            continue
        if mentions.keys.min() == mentions.keys.max():
            rows.append({"keys": mentions.keys[:1]})
            continue
        row = {
            "document": document.id,
            "page": document.page,
            "start": document.start,
            "text": document.text,
            "sentence_starts": document.sentence_edges[:-1],
            "starts": mentions.starts,
            "ends": mentions.ends,
            "keys": mentions.keys,
            "is_anaphor": is_anaphor,
            "facts": document.facts if isinstance(document, AnnotatedDocument) else [],
            "is_extra": is_extra is not None and is_extra[number],
        }
        rows.append(row)
    return pa.Table.from_pylist(rows, DOCUMENTS)


def read_documents(part: pa.Table, entities: pa.Table) -> Iterator[StoredDocument]:
    """The documents that have a pair, among these rows of the store.

    Args:
        part: May lack the column `facts`.
        entities: Has their keys, in order, and their types.
    """
    part = part.filter(pc.is_valid(part["text"]))
    all_keys = entities["key"].to_numpy()
    lists = zip(*(_as_arrays(part[name]) for name in _LISTS_OF_NUMBERS), strict=True)
    rows = part.drop_columns(_LISTS_OF_NUMBERS).to_pylist()
    for row, (sentence_starts, starts, ends, mention_keys, is_anaphor) in zip(rows, lists, strict=True):
        keys, numbers = np.unique(mention_keys, return_inverse=True)
        types = entities["type"].take(np.searchsorted(all_keys, keys)).to_pylist()
        marked = MarkedText(
            text=row["text"],
            sentence_starts=sentence_starts,
            spans=np.column_stack([starts, ends]),
            entities=numbers,
            types=[name or "" for name in types],
            is_anaphor=is_anaphor if is_anaphor.any() else None,
        )
        facts = row.get("facts", [])
        yield StoredDocument(row["document"], row["page"], row["start"], marked, keys, facts, row["is_extra"])


def _as_arrays(lists: pa.ChunkedArray) -> list[np.ndarray]:
    if not len(lists):
        return []
    return np.split(pc.list_flatten(lists).to_numpy(), pc.list_value_length(lists).to_numpy().cumsum()[:-1])


def write_labelled_documents(store: Store, file: IO[bytes]) -> None:
    """Write the store's documents with their facts as JSON Lines."""
    labeller = _Labeller(store)
    for document in labeller.read_documents():
        for record in labeller.label(document):
            file.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))


class _Labeller:
    """Gives documents the KB's facts between their entities.

    Such a label is distant: the document may not state the fact. An annotated document says which facts it states, so
    it gets only those, for each relation that the annotation and the KB share.
    """

    def __init__(self, store: Store) -> None:
        self._folder = store.folder
        self._entities = documents.entities_of_documents(store)
        self._keys = self._entities["key"].to_numpy()
        self._facts_by_head: dict[int, dict[int, list[str]]] = defaultdict(dict)
        for head, relation, tail in documents.facts_of_documents(store):
            self._facts_by_head[head].setdefault(tail, []).append(relation)
        characters = documents.count_characters(store) // _MIN_BLOCKS
        self._block_characters = min(max(characters, _MIN_BLOCK_CHARACTERS), _MAX_BLOCK_CHARACTERS)
        self._annotated_relations: set[str] = set()
        for number in documents.part_numbers(self._folder):
            for facts in documents.read_part(self._folder, number)["facts"].to_pylist():
                self._annotated_relations.update(relation for _, relation, _ in self._confirm(facts or []))

    def read_documents(self) -> Iterator[StoredDocument]:
        for number in documents.part_numbers(self._folder):
            yield from read_documents(documents.read_part(self._folder, number), self._entities)

    def label(self, document: StoredDocument) -> list[dict[str, Any]]:
        """A record for each of the document's blocks that has a pair."""
        stated = self._confirm(document.facts)
        is_annotated = bool(document.facts) and self._has_ids_of_its_facts(document)
        records, placed = [], set()
        for record, keys in self._blocks(document):
            facts = self._distant_facts(keys)
            if is_annotated:
                facts = [fact for fact in facts if fact in stated or fact[1] not in self._annotated_relations]
            number_of = {key: number for number, key in enumerate(keys)}
            record["facts"] = [(number_of[head], relation, number_of[tail]) for head, relation, tail in facts]
            records.append(record)
            placed.update(facts)
        out_of_reach = [by_id for fact, by_id in stated.items() if fact not in placed]
        # Each block takes its share of them, since each may be held out by itself.
        for number, record in enumerate(records[: len(out_of_reach)]):
            record["facts_out_of_reach"] = out_of_reach[number :: len(records)]
        return records

    def _confirm(self, facts: list[list[str]]) -> dict[KeyedFact, Triple]:
        """Those of an annotation's facts that the KB has, each with the KB's spelling of its relation."""
        confirmed = {}
        for head_id, written, tail_id in facts:
            head, tail = entity_key(head_id), entity_key(tail_id)
            for relation in self._facts_by_head.get(head, {}).get(tail, ()):
                if relation == written or spelling_key(relation) == spelling_key(written):
                    confirmed[head, relation, tail] = (head_id, relation, tail_id)
        return confirmed

    @staticmethod
    def _has_ids_of_its_facts(document: StoredDocument) -> bool:
        """False where an id of the annotation gave way to a listed entity's, so that its facts cannot be compared."""
        ids = {entity_id for head, _, tail in document.facts for entity_id in (head, tail)}
        local_keys = set(map(entity_key, filter(is_local_id, ids)))
        return local_keys.issubset(document.keys.tolist())

    def _distant_facts(self, keys: list[int]) -> list[KeyedFact]:
        facts = []
        present = set(keys)
        for head in keys:
            relations_by_tail = self._facts_by_head.get(head, {})
            for tail in sorted(relations_by_tail.keys() & present - {head}):
                facts += [(head, relation, tail) for relation in relations_by_tail[tail]]
        return facts

    def _blocks(self, document: StoredDocument) -> Iterator[tuple[dict[str, Any], list[int]]]:
        """Each block as a record without facts, and its entities' keys."""
        marked = document.marked
        block_count = max(round(len(marked.text) / self._block_characters), 1)
        blocks = marked.sentence_starts * block_count // len(marked.text)
        _, first_sentences = np.unique(blocks, return_index=True)
        for start, end in pairwise([*marked.sentence_starts[first_sentences].tolist(), len(marked.text)]):
            rows = slice(*np.searchsorted(marked.spans[:, 0], [start, end]))
            present, numbers = np.unique(marked.entities[rows], return_inverse=True)
            if len(present) < 2:
                continue
            keys = document.keys[present]
            entities = self._entities.select(_ENTITY_FIELDS).take(np.searchsorted(self._keys, keys))
            sentence_starts = marked.sentence_starts[slice(*np.searchsorted(marked.sentence_starts, [start, end]))]
            record = {
                "source": document.id,
                "text": marked.text[start:end],
                "sentence_starts": (sentence_starts - start).tolist(),
                "entities": entities.to_pylist(),
                "mentions": np.column_stack([np.minimum(marked.spans[rows], end) - start, numbers]).tolist(),
            }
            if document.is_extra:
                record["extra"] = True
            if marked.is_anaphor is not None:
                record["anaphors"] = np.flatnonzero(marked.is_anaphor[rows]).tolist()
            yield record, keys.tolist()


def load_labelled_documents(path: str | os.PathLike) -> list[LabelledDocument]:
    """Read the file that `align` wrote."""
    loaded = []
    for where, record in json_values(Path(path)):
        try:
            loaded.append(_parse_record(record))
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"{path}, {where}: this is not a document as `bagre align` writes one: align again"
            ) from None
    return loaded


def _parse_record(record: dict[str, Any]) -> LabelledDocument:
    entities = record["entities"]
    mentions = np.array(record["mentions"], np.int64).reshape(-1, 3)
    types = [entity["type"] or "" for entity in entities]
    marked = MarkedText(record["text"], np.array(record["sentence_starts"]), mentions[:, :2], mentions[:, 2], types)
    if record.get("anaphors"):
        marked.is_anaphor = np.zeros(len(mentions), dtype=bool)
        marked.is_anaphor[record["anaphors"]] = True

    facts = [(int(head), str(relation), int(tail)) for head, relation, tail in record["facts"]]
    numbers = [*marked.entities.tolist(), *(number for fact in facts for number in fact[::2])]
    if not all(0 <= number < len(entities) for number in numbers) or marked.spans.max() > len(marked.text):
        raise ValueError
    out_of_reach = [(head, relation, tail) for head, relation, tail in record.get("facts_out_of_reach", ())]
    is_labelled = np.array([entity["labelled"] for entity in entities], dtype=bool)
    ids = [entity["id"] for entity in entities]
    return LabelledDocument(marked, ids, is_labelled, facts, out_of_reach, is_extra=bool(record.get("extra")))
