"""Candidate triples from the store's whole documents, each with the stretch of text that supports it best."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from tqdm.auto import tqdm

from ..corpus.documents import StoredDocument, read_documents
from ..corpus.store import documents
from ..modeling.segments import starts_of
from ..processes import Processes
from .scorer import Scorer
from .triples import ROW
from .windows import ScoredWindow, TypeTable, score_texts

_KEYED_ROW = ROW.append(pa.field("head_key", pa.uint64())).append(pa.field("tail_key", pa.uint64()))
_PAIRS = pa.schema({"head": pa.uint64(), "tail": pa.uint64()})
# Of the mentions that support a triple nearly as well as the best, the closest are shown.
_NEARLY_AS_WELL = 0.5


def score_documents(
    scorer: Scorer, folder: Path, entities: pa.Table, types: TypeTable, threshold: float, processes: Processes
) -> None:
    """Score this process's share of the store's parts, except for those that an earlier run has finished."""
    finished = documents.scored_parts(folder)
    share = documents.part_numbers(folder)[processes.rank :: processes.count]
    with tqdm(desc="Scoring", unit=" windows", leave=False, disable=not processes.is_main) as bar:
        for number in share:
            if number in finished:
                continue
            stored = list(read_documents(documents.read_part(folder, number), entities))
            rows: list[dict[str, Any]] = []
            pairs = [np.empty((0, 2), np.uint64)]
            best_rejected: list[dict[str, Any]] = []
            for scored in score_texts(scorer, (document.marked for document in stored), types):
                document = stored[scored.text]
                rows += _candidate_rows(scored, document, entities, scorer.relations.names, scored.scores >= threshold)
                highest = np.where(scored.scores < threshold, scored.scores, -1).max()
                if highest >= 0 and (not best_rejected or highest > best_rejected[0]["score"]):
                    best_rejected = list(
                        _candidate_rows(scored, document, entities, scorer.relations.names, scored.scores == highest)
                    )
                pairs.append(document.keys[scored.pairs.entity_pairs])
                bar.update()
            scored_pairs = pa.table(list(np.concatenate(pairs).T), _PAIRS)
            documents.write_window_scores(
                folder, number, pa.Table.from_pylist(rows + best_rejected, _KEYED_ROW), scored_pairs
            )


def _candidate_rows(
    scored: ScoredWindow, document: StoredDocument, entities: pa.Table, relations: Sequence[str], is_kept: np.ndarray
) -> Iterator[dict[str, Any]]:
    pairs, marked = scored.pairs, document.marked
    first_rows = starts_of(pairs.sizes)
    mentions = pairs.window.mentions[pairs.mention_pairs]  # [rows, 2], among the document's
    spans = marked.spans[mentions]  # [rows, 2, 2]
    extents = spans.max(axis=(1, 2)) - spans.min(axis=(1, 2))
    for pair, column in np.argwhere(is_kept).tolist():
        rows = slice(first_rows[pair], first_rows[pair] + pairs.sizes[pair])
        weights = scored.evidence[rows, column]
        is_good = weights >= _NEARLY_AS_WELL * weights.max()
        best = rows.start + np.where(is_good, extents[rows], np.inf).argmin()
        row = {"relation": relations[column], "score": scored.scores.item(pair, column)}
        row |= _describe_stretch(document, spans[best].tolist())
        for role, number in zip(("head", "tail"), pairs.entity_pairs[pair].tolist(), strict=True):
            (entity,) = entities.take(np.searchsorted(entities["key"], [document.keys[number]])).to_pylist()
            row[role] = entity["name"]
            row |= {f"{role}_{field}": entity[field] for field in ("id", "type", "key")}
        yield row


def _describe_stretch(document: StoredDocument, spans: list[list[int]]) -> dict[str, Any]:
    """The whole sentences from one mention to the other, and the mentions' places in them."""
    text, sentence_starts = document.marked.text, document.marked.sentence_starts
    (head_start, head_end), (tail_start, tail_end) = spans
    first, last = min(head_start, tail_start), max(head_end, tail_end)
    start = int(sentence_starts[np.searchsorted(sentence_starts, first, side="right") - 1])
    following = np.searchsorted(sentence_starts, last)
    end = int(sentence_starts[following]) if following < len(sentence_starts) else len(text)
    start = first - len(text[start:first].lstrip())
    end = last + len(text[last:end].rstrip())
    return {
        "sentence": text[start:end],
        "document": document.id,
        "page": document.page,
        "sentence_start": document.start + start,
        "head_start": head_start - start,
        "head_end": head_end - start,
        "tail_start": tail_start - start,
        "tail_end": tail_end - start,
    }
