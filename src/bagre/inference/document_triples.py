"""Candidate triples from a method that reads whole documents, which are scored a batch at a time."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tqdm.auto import tqdm

from ..corpus.documents import StoredDocument, read_documents
from ..corpus.store import documents, scores
from ..modeling.windows import Window
from ..processes import Processes
from .passages import PassageFinder
from .scorer import Scorer
from .windows import TypeTable, score_texts

logger = logging.getLogger(__name__)

# A batch is what a process takes at a time, and what is lost when a run is stopped.
_BATCH_CHARACTERS = 2**17


def score_documents(
    scorer: Scorer,
    folder: Path,
    entities: pa.Table,
    types: TypeTable,
    threshold: float,
    batch_size: int,
    processes: Processes,
) -> None:
    """Score this process's share of the documents in `folder`, except for the batches that an earlier run finished.

    Processes take turns at whole batches, so what a batch holds does not depend on their number.

    Args:
        entities: The key and the type of each entity, in the order of the keys.
        batch_size: The most documents in a batch.
    """
    finished = processes.from_main(scores.scored_document_batches(folder))
    if finished:
        logger.info("%s batches of documents are scored already", f"{len(finished):,}")
    with tqdm(desc="Scoring", unit=" documents", leave=False, disable=not processes.is_main) as bar:
        for number, batch in enumerate(_batches(folder, batch_size)):
            if number % processes.count == processes.rank and number not in finished:
                stored = list(read_documents(batch, entities))
                scores.write_scored_documents(folder, number, *score_batch(scorer, stored, types, threshold))
            bar.update(len(batch))


def score_batch(
    scorer: Scorer, stored: Sequence[StoredDocument], types: TypeTable, threshold: float
) -> tuple[pa.Table, scores.Evidence]:
    """The pairs of each window, and the passages that support the triples from the threshold up."""
    finder = PassageFinder(stored, scorer.relations.names, threshold)
    last_windows: dict[int, Window] = {}
    columns: list[tuple[np.ndarray, ...]] = []
    for number, scored in enumerate(score_texts(scorer, (document.marked for document in stored), types)):
        window, keys = scored.pairs.window, stored[scored.text].keys
        lows, highs, sentence_counts = _count_sentences(window, last_windows.get(scored.text))
        columns.append((np.full(len(lows), number), keys[lows], keys[highs], sentence_counts))
        last_windows[scored.text] = window
        finder.add(scored)
    if not columns:
        return scores.WINDOW_PAIRS.empty_table(), finder.tabulate()
    return pa.table(list(map(np.concatenate, zip(*columns, strict=True))), scores.WINDOW_PAIRS), finder.tabulate()


def _batches(folder: Path, batch_size: int) -> Iterator[pa.Table]:
    for number in documents.part_numbers(folder):
        part = documents.read_part(folder, number)
        part = part.drop_columns("facts").filter(pc.is_valid(part["text"]))
        start = characters = 0
        for end, length in enumerate(pc.binary_length(part["text"]).to_pylist(), 1):
            characters += length
            if characters >= _BATCH_CHARACTERS or end - start == batch_size or end == len(part):
                yield part[start:end]
                start, characters = end, 0


def _count_sentences(window: Window, previous: Window | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every two entities of a window, the lower first, and how many of its sentences mention either.

    A sentence that the previous window has counted for the same two is not counted again.
    """
    entities, rows = np.unique(window.entities, return_inverse=True)
    sentences, columns = np.unique(window.sentences, return_inverse=True)
    is_in = np.zeros((len(entities), len(sentences)), dtype=np.float32)
    is_in[rows, columns] = 1
    counts = _count_unions(is_in)
    if previous is not None:
        was_present = np.isin(entities, previous.entities)
        counted = _count_unions(is_in[:, np.isin(sentences, previous.sentences)])
        counts -= counted * (was_present[:, None] & was_present)
    lows, highs = np.nonzero(entities[:, None] < entities)
    return entities[lows], entities[highs], counts[lows, highs]


def _count_unions(is_in: np.ndarray) -> np.ndarray:
    """`[entities, entities]`: in how many columns either entity's row has a 1."""
    own = is_in.sum(1)
    return (own[:, None] + own - is_in @ is_in.T).astype(np.int32)
