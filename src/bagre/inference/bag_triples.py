"""Candidate triples from a method that reads sentences: each pair's are pooled from the corpus, and scored as a bag."""

import json
import logging
from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..annotation.gazetteer import entity_keys
from ..corpus.store import Store, filtering, pooling, scores
from ..corpus.store.schema import POOLED_BAGS
from ..data_scripts.files import atomic_output, write_json
from ..data_scripts.loading import CHECKED_FILE
from ..processes import Processes
from .batches import score_batches
from .pooling import scale_odds
from .scorer import Scorer, Scores
from .support import find_support, mark_best
from .tokenized import tokenized

logger = logging.getLogger(__name__)

_POOLING_COUNTS = "pooling.json"
_REJECTED_KEPT = 20  # of each batch, to show when nothing is accepted


def pool_bags(store: Store, max_sentences: int) -> dict[str, int]:
    """Write the bags to score unless a stopped run has, and return this stage of the funnel."""
    counts_file = store.folder / _POOLING_COUNTS
    if counts_file.exists():
        return json.loads(counts_file.read_text("utf-8"))

    counts = filtering.choose_pairs_of_allowed_types(store)
    counts["pairs_over_max_sentences"] = pooling.pool_sentences(store, max_sentences)
    with atomic_output(store.folder / CHECKED_FILE) as file, pa.ipc.new_stream(file, POOLED_BAGS) as writer:
        for bags in pooling.read_bags(store):
            writer.write_table(bags)
    write_json(counts_file, counts)
    return counts


def score_bags(scorer: Scorer, folder: Path, threshold: float, batch_size: int, processes: Processes) -> None:
    """Add each batch's candidate triples to the store in `folder`, starting after the batches that it has."""
    progress = processes.from_main(scores.count_scored_bags(folder))
    bags = datasets.Dataset.from_file(str(folder / CHECKED_FILE))
    if progress >= len(bags):
        return
    with processes.main_first():
        bags = tokenized(bags, scorer.processor)
    if progress:
        logger.info("%s of %s pairs are scored already", f"{progress:,}", f"{len(bags):,}")
        bags = bags.select(range(progress, len(bags)))
    for batch, output in score_batches(scorer, bags, batch_size):
        progress += len(batch)
        if processes.is_main:
            scores.write_scored_bags(folder, progress, *tabulate_candidates(batch, output, threshold))


def tabulate_candidates(bags: pa.Table, output: Scores, threshold: float) -> tuple[pa.Table, scores.Evidence]:
    """A row for each score from `threshold` up and for the next few, and the sentences that support them."""
    all_scores = output.scores.astype(np.float64)  # [bags, relations]
    count = min((all_scores >= threshold).sum() + _REJECTED_KEPT, all_scores.size)
    highest = np.argpartition(-all_scores, count - 1, axis=None)[:count]
    bag_rows, relations = np.unravel_index(highest, all_scores.shape)
    own_scores = all_scores[bag_rows, relations]
    columns = {
        role: entity_keys(pc.struct_field(bags[role], "id").take(bag_rows).to_pylist()) for role in ("head", "tail")
    }
    columns["relation"] = pa.array(output.relations.names).take(relations)
    triples = pa.table(columns | {"score": own_scores, "sentence_count": output.bag_sizes[bag_rows]}, scores.SCORED)

    support = find_support(output.evidence, output.bag_sizes, bag_rows, relations)
    passage_scores = scale_odds(own_scores[support.triples], support.weights)
    is_kept = passage_scores >= threshold
    sentence_rows, stretches = np.unique(support.rows[is_kept], return_inverse=True)
    sentences = pc.list_flatten(bags["sentences"]).take(sentence_rows)
    stretch_columns = {
        "sentence": pc.struct_field(sentences, "text"),
        "document": pc.struct_field(sentences, "source"),
        "page": pc.list_flatten(bags["pages"]).take(sentence_rows),
        "sentence_start": pc.list_flatten(bags["starts"]).take(sentence_rows),
    }
    passages = {name: triples[name].take(support.triples[is_kept]) for name in ("head", "relation", "tail")}
    passages["score"] = passage_scores[is_kept]
    passages["is_best"] = mark_best(support.triples, -support.weights)[is_kept]
    passages["is_repeat"] = np.zeros(len(stretches), dtype=bool)
    passages["stretch"] = stretches
    for role in ("head", "tail"):
        spans = pc.struct_field(sentences, role).take(stretches)
        passages[f"{role}_start"] = pc.list_element(spans, 0)
        passages[f"{role}_end"] = pc.list_element(spans, 1)
    return triples, scores.Evidence(pa.table(stretch_columns, scores.STRETCHES), pa.table(passages, scores.PASSAGES))
