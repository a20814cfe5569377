"""The documents that `align` keeps for training: all of a small corpus, and a large one's blocks that matter most.

A *block* is a document, or some thousands of characters of a long one. The scan notes each block's entities. Only
when the KB has been matched to those is it known which blocks have a fact, so a large corpus is then read again.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, repeat
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..annotation.annotator import Annotator
from ..annotation.batch import DocumentBatch
from ..data_scripts.document import AMBIGUOUS, Document
from .documents import tabulate_documents
from .scanning import PART_CHARACTERS, ROWS_PER_PART, split_into_parts
from .store import Store, blocks
from .store.database import table_parts, write_table_file
from .store.schema import BLOCKS

logger = logging.getLogger(__name__)

MAX_CHARACTERS = 2**23  # about as much as a run of training reads
_BLOCK_CHARACTERS = 8000


class TrainingDocuments:
    """Follows a scan into the store in `folder`, and afterwards adds the documents to it."""

    def __init__(self, annotator: Annotator, folder: Path) -> None:
        self._annotator = annotator
        self._folder = folder
        self._first_parts: dict[int, Sequence[Document]] = {}
        self._is_large = False

    def note_part(self, documents: Sequence[Document], number: int) -> None:
        """Note the blocks of an annotated part. Any thread may call this."""
        write_table_file(self._folder, "blocks", number, _tabulate_blocks(documents, number * ROWS_PER_PART))
        if number * PART_CHARACTERS >= MAX_CHARACTERS:
            self._is_large = True
        if self._is_large:
            self._first_parts.clear()
        else:
            self._first_parts[number] = documents

    def add_to(self, store: Store, corpus: Iterable[Document], seed: int) -> None:
        """Store the documents, with their anaphors linked. `blocks.find_facts` must have run."""
        parts: Iterable[Sequence[Document]] = (self._first_parts.pop(number) for number in sorted(self._first_parts))
        is_extra: Iterator[bool] = repeat(False)
        if self._is_large:
            chosen = list(_read_blocks(corpus, blocks.choose_blocks(store, MAX_CHARACTERS, seed)))
            logger.info("The corpus is large, so the method document will train on %s parts of it", f"{len(chosen):,}")
            parts = map(self._annotator, split_into_parts((document for document, _ in chosen), PART_CHARACTERS))
            is_extra = (flag for _, flag in chosen)
        first_number = max(table_parts(self._folder, "documents")) + 1  # the scan has left empty ones
        for number, documents in enumerate(parts, first_number):
            self._annotator.link_anaphors(documents)
            table = tabulate_documents(documents, list(islice(is_extra, len(documents))))
            write_table_file(self._folder, "documents", number, table)
        store.attach_files("documents")


def _tabulate_blocks(documents: Sequence[Document], first_row: int) -> pa.Table:
    """The blocks that mention two entities or more."""
    batch = DocumentBatch(documents)
    starts, ends = batch.sentence_spans()
    owners = batch.document_at(starts)
    numbers = (starts - batch.offsets[owners]) // _BLOCK_CHARACTERS
    is_first = (np.diff(owners, prepend=-1) != 0) | (np.diff(numbers, prepend=-1) != 0)
    starts, ends, owners = starts[is_first], ends[np.roll(is_first, -1)], owners[is_first]

    mentions = batch.gather_mentions()
    mentions = mentions.take(mentions.keys != AMBIGUOUS)
    edges = np.append(np.searchsorted(mentions.starts, starts), len(mentions.keys)).astype(np.int32)
    columns = {
        "block": first_row + np.arange(len(starts)),
        "document": first_row + owners,
        "start": starts - batch.offsets[owners],
        "stop": ends - batch.offsets[owners],
        "keys": pa.ListArray.from_arrays(edges, mentions.keys),
    }
    changes = np.concatenate([[0], np.cumsum(np.diff(mentions.keys) != 0), [0]])  # of the entity, up to each mention
    has_pair = (np.diff(edges) > 1) & (changes[edges[1:] - 1] > changes[edges[:-1]])
    return pa.table(columns, BLOCKS).filter(has_pair)


def _read_blocks(corpus: Iterable[Document], chosen: Sequence[blocks.Block]) -> Iterator[tuple[Document, bool]]:
    """Each chosen block as a document, and whether it is an extra. One that brings its own mentions is not cut."""
    waiting = defaultdict(list)
    for block in chosen:
        waiting[block.document].append(block)
    for number, documents in enumerate(split_into_parts(corpus, PART_CHARACTERS)):
        for row, document in enumerate(documents, number * ROWS_PER_PART):
            own_blocks = waiting.pop(row, [])
            if own_blocks and document.given_mentions is not None:
                yield document, all(block.is_extra for block in own_blocks)
                continue
            for _, start, end, is_extra in own_blocks:
                yield replace(document, text=document.text[start:end], start=document.start + start), is_extra
        if not waiting:
            return
