"""New triples from a corpus: scan it, score its documents or its pairs' bags, and keep what is new."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import pyarrow as pa
from torch import nn

from .. import __version__
from ..annotation.annotator import Annotator
from ..annotation.gazetteer import Gazetteer
from ..annotation.tagging import DEFAULT_TAGGER, Tagger
from ..corpus.options import MAX_SENTENCES, TextOptions
from ..corpus.scanning import Scanner
from ..corpus.sources import CorpusSource, Sources, TableSource
from ..corpus.store import Store, evidence, filtering, open_store, scores, tags
from ..corpus.store import documents as stored_documents
from ..data_scripts.corpus import Corpus
from ..data_scripts.digests import content_digest, digest
from ..data_scripts.options import ReadOptions
from ..modeling.errors import InputError
from ..processes import Processes, join_processes
from .bag_triples import pool_bags, score_bags
from .document_triples import score_documents
from .filters import choose_threshold, set_type_filter, types_of
from .gold import GoldFacts
from .known_facts import KnownFacts
from .loading import load_scorer, model_files
from .pooling import pool_windows
from .scorer import BATCH_SIZE, Scorer
from .triples import as_dicts, nest_passages
from .windows import TypeTable
from .workspace import Workspace, corpus_digest, run_on_main

logger = logging.getLogger(__name__)


@dataclass
class Extraction:
    """What `extract` found.

    Args:
        funnel: How much was left after each step. Of several processes, only the first has it all.
        triples: The rows, best first, if no output file was named.
    """

    funnel: dict[str, float]
    triples: list[dict[str, Any]] | None = None


@dataclass(frozen=True)
class Scoring:
    """The models of an extraction, and how they are run."""

    scorer: Scorer
    tagger: Tagger | None
    threshold: float
    batch_size: int

    def fingerprint(self) -> str:
        """A digest of all in this that decides the triples."""
        settings = [self.scorer.fingerprint(), self.threshold, self.batch_size]
        if self.tagger:
            settings += [self.tagger.name, content_digest(*model_files(self.tagger.name))]
        return digest(settings)


def extract(
    model: str | os.PathLike | nn.Module | Scorer,
    corpus: CorpusSource,
    output: str | os.PathLike | None = None,
    entities: TableSource | None = None,
    kb: TableSource | None = None,
    *,
    threshold: float | None = None,
    precision: float | None = None,
    ner_model: str | os.PathLike | Tagger | None = None,
    max_sentences: int = MAX_SENTENCES,
    ignore_case: bool = False,
    language: str = "en",
    dtype: str = "auto",
    int8: bool = False,
    batch_size: int = BATCH_SIZE,
    iri_prefix: str | None = None,
    gold: TableSource | None = None,
    **reading: Unpack[ReadOptions],
) -> Extraction:
    """Find a row for each new (head, relation, tail), with its score and its evidence.

    Args:
        model: A folder from `bagre train`, a Hub id, or a loaded model.
        output: A file, whose ending chooses the format. With one, a stopped call can be continued.
        kb: Its facts are left out.
        threshold: The lowest score that is kept. By default it is the model's own.
        precision: Take the lowest threshold that reached this precision on validation.
        ner_model: A token-classification model that finds the mentions. There is one by default without `entities`.
        iri_prefix: In an RDF output, what comes before each id and relation that is not an IRI.
        gold: Facts to measure against. The funnel then ends with `precision`, `recall` and `f1`.

    The other arguments are those of `align` and of the pipeline.
    """
    sources = Sources(corpus, kb, entities, reading, gold)
    text_options = TextOptions(language, ignore_case, max_sentences)
    if batch_size < 1:
        raise InputError(f"batch_size must be above 0, not {batch_size}")
    processes = join_processes(int8)
    model_paths = model_files(str(model)) if isinstance(model, str | os.PathLike) else []
    documents = sources.open_corpus([*model_paths, Path(output)] if output else model_paths)
    inputs = [*documents.files.values(), *sources.table_paths, *model_paths]

    with Workspace(output, inputs, processes, iri_prefix) as workspace:
        scorer = model if isinstance(model, Scorer) else load_scorer(model, dtype, int8)
        threshold = choose_threshold(scorer.config, threshold, precision)
        tagger = None
        if isinstance(ner_model, Tagger):
            tagger = ner_model
        elif ner_model or entities is None:
            tagger = Tagger(str(ner_model or DEFAULT_TAGGER), processes.device, dtype, int8)
        scoring = Scoring(scorer, tagger, threshold, batch_size)
        return _Extractor(sources, text_options, scoring, processes).run(documents, workspace)


class _Extractor:
    """The stages of one extraction. Every process scans and scores, and the main one does the rest."""

    def __init__(self, sources: Sources, options: TextOptions, scoring: Scoring, processes: Processes) -> None:
        self.options = options
        self.scoring = scoring
        self.processes = processes
        self.reading = sources.reading
        self.kb = sources.load_kb()
        self.listed = sources.load_entities()
        self.known_facts = KnownFacts(self.kb, scoring.scorer.relations)
        gold = sources.load_gold()
        self.gold = None if gold is None else GoldFacts(gold, scoring.scorer.relations)
        self.reads_documents = scoring.scorer.model.method.reads_documents
        # Only the stored documents tell which entities of the gold facts were mentioned at all.
        self.keeps_documents = self.reads_documents or gold is not None
        self.links_anaphors = self.reads_documents and scoring.scorer.config.reads_anaphors
        self.result = Extraction({})

    def run(self, documents: Corpus, workspace: Workspace) -> Extraction:
        folder = workspace.start(lambda: self._fingerprint(documents))
        with open_store(folder) as store:
            try:
                types = self._scan_and_load(documents, store)
            except InputError:
                if self.processes.count == 1:  # other processes could still be writing
                    workspace.finish()  # an input has to change, so nothing could continue this work
                raise
            self.listed = []  # scoring needs the memory, and not the names
            if self.reads_documents:
                self._score_documents(store, types)
            else:
                self._score_bags(store)
            run_on_main(self.processes, lambda: self._keep_new_triples(store, workspace))
        workspace.finish()
        return self.result

    def _fingerprint(self, documents: Corpus) -> str:
        inputs = [corpus_digest(documents), self.listed, self.kb.triples, [] if self.listed else self.kb.aliases]
        settings = [self.reading, self.options, self.keeps_documents, self.scoring.fingerprint()]
        return digest([__version__, *inputs, *settings])

    def _scan_and_load(self, documents: Corpus, store: Store) -> TypeTable:
        listed_entities = self._scan(documents, store)
        return run_on_main(self.processes, lambda: self._load_store(store, listed_entities))

    def _scan(self, documents: Corpus, store: Store) -> pa.Table:
        """Scan the corpus into the store's folder, and return the listed entities."""
        gazetteer = Gazetteer(self.listed or self.kb.aliases, self.options.ignore_case, self.kb.triples)
        model_types = types_of(self.scoring.scorer.relations)
        scanner = Scanner(
            Annotator(gazetteer, self.options.language, self.scoring.tagger, model_types),
            store.folder,
            keeps_documents=self.keeps_documents,
            links_anaphors=self.links_anaphors,
            pairs_sentences=not self.reads_documents,
        )
        scanner.scan(documents, self.processes.rank, self.processes.count)
        self.processes.wait()
        self.result.funnel.update(scanner.count())
        could_link = self.keeps_documents and scanner.has_plain_text and scanner.annotator.language == "en"
        if could_link and not self.links_anaphors:
            logger.info("This model was not trained on pronouns, so they are not linked")
        return gazetteer.entities

    def _load_store(self, store: Store, listed_entities: pa.Table) -> TypeTable:
        store.load_scan(listed_entities)
        if self.reads_documents:
            stored_documents.pair_neighbours(store)
        self.known_facts.load(store, self.listed)
        if self.gold:
            self.gold.load(store, self.listed, self.kb, int(self.result.funnel["mentions"]))
        relations = self.scoring.scorer.relations
        tagged_types = tags.apply_model_types(store, listed_entities, types_of(relations))
        return TypeTable(relations, set_type_filter(store, relations, tagged_types))

    def _score_documents(self, store: Store, types: TypeTable) -> None:
        scoring, processes = self.scoring, self.processes
        entities = run_on_main(processes, lambda: stored_documents.types_of_entities(store))
        score_documents(scoring.scorer, store.folder, entities, types, scoring.threshold, scoring.batch_size, processes)
        processes.wait()
        if processes.is_main:
            self.result.funnel["windows"] = scores.load_scored_documents(store, pool_windows)
            self.result.funnel.update(filtering.choose_pairs_of_allowed_types(store))

    def _score_bags(self, store: Store) -> None:
        scoring, processes, funnel = self.scoring, self.processes, self.result.funnel
        funnel.update(run_on_main(processes, lambda: pool_bags(store, self.options.max_sentences)))
        if funnel["pairs_scored"]:
            score_bags(scoring.scorer, store.folder, scoring.threshold, scoring.batch_size, processes)
            run_on_main(processes, lambda: scores.load_scored_bags(store))

    def _keep_new_triples(self, store: Store, workspace: Workspace) -> None:
        """Filter the scored triples, complete the funnel, and give the new ones to the output or the result."""
        funnel, threshold = self.result.funnel, self.scoring.threshold
        funnel["threshold"] = threshold
        if funnel["pairs_scored"]:
            self._judge_triples(store)
        else:
            funnel["new_triples"] = 0
        if self.gold:
            funnel.update(self.gold.measure(store, threshold, int(funnel["new_triples"])))
        if workspace.has_output:
            workspace.write(self._read_rows(store))
        else:
            self.result.triples = [row for batch in self._read_rows(store) for row in as_dicts(batch)]
        if not funnel["new_triples"]:
            logger.warning("No new triple: %s", why_nothing(funnel))

    def _read_rows(self, store: Store) -> Iterator[pa.Table]:
        if not self.result.funnel["new_triples"]:
            return iter(())
        threshold, max_passages = self.scoring.threshold, self.options.max_sentences
        return map(nest_passages, evidence.read_new_triples(store, threshold, max_passages, not self.reads_documents))

    def _judge_triples(self, store: Store) -> None:
        funnel, threshold = self.result.funnel, self.scoring.threshold
        funnel.update(filtering.judge_triples(store, threshold))
        # Below its own threshold a model accepts anything, which would say nothing about the KB.
        self.known_facts.check_new_triples(store, max(threshold, self.scoring.scorer.config.threshold))
        rejected = filtering.best_rejected_triple(store, threshold)
        if rejected:
            funnel["best_rejected_score"] = rejected[3]
            if not funnel["new_triples"]:
                logger.warning("The best rejected triple is %r, which scored %.4g", rejected[:3], rejected[3])


def why_nothing(funnel: dict[str, float]) -> str | None:
    """The first step of the funnel that left nothing, in words."""
    no_pair = (
        "no two entities are mentioned near each other" if "windows" in funnel else "no sentence mentions two entities"
    )
    reasons = {
        "mentions": "no entity was found in the text. Check the names, and their letter case",
        "pairs": no_pair,
        "pairs_scored": "the type filter removed every pair: no relation was seen between such types",
        "triples_above_threshold": "no score reached the threshold",
        "new_triples": "each triple above the threshold is in the KB, or has types that its relation never had",
    }
    return next((reason for step, reason in reasons.items() if not funnel.get(step)), None)
