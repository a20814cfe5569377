"""Distant supervision: from a corpus and a knowledge base to training, validation and test bags."""

import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Unpack

import pyarrow as pa

from ..annotation.annotator import Annotator
from ..annotation.gazetteer import Gazetteer, entity_keys
from ..data_scripts.corpus import Corpus
from ..data_scripts.knowledge_base import write_triples
from ..data_scripts.options import ReadOptions
from ..data_scripts.outputs import Output
from ..data_scripts.schema import SPLITS, Triple
from ..data_scripts.writing import write_json_lines
from ..modeling.errors import InputError
from .documents import LABELLED_DOCUMENTS, write_labelled_documents
from .matching import EntityMatches, match_entities
from .options import MAX_SENTENCES, NA_RATIO, SplitOptions, TextOptions
from .scanning import Scanner
from .sources import CorpusSource, Sources, TableSource
from .store import Store, blocks, labelling, open_store, pooling
from .training_documents import TrainingDocuments

logger = logging.getLogger(__name__)

TRAINING_KB = "train_kb.tsv"
_BAG_FILES = {split: f"{split}.jsonl" for split in SPLITS}
_FILES = (*_BAG_FILES.values(), TRAINING_KB, LABELLED_DOCUMENTS)

Funnel = dict[str, Any]  # a count for each stage, and a dict of counts for each split and for the relations


def align(
    corpus: CorpusSource,
    kb: TableSource,
    output_dir: str | os.PathLike,
    entities: TableSource | None = None,
    *,
    na_ratio: float = NA_RATIO,
    held_out_share: float | None = None,
    max_sentences: int = MAX_SENTENCES,
    ignore_case: bool = False,
    language: str = "en",
    seed: int = 42,
    **reading: Unpack[ReadOptions],
) -> Funnel:
    """Write `train.jsonl`, `validation.jsonl`, `test.jsonl`, `documents.jsonl` and `train_kb.tsv`; return the funnel.

    Args:
        corpus: A file or a folder, or strings or records with a `text`.
        kb: A file, or triples of head, relation and tail.
        output_dir: The folder for the five files. Only those that an earlier `align` wrote are replaced.
        entities: A file, or rows of id, name and type. By default the KB names its own entities.
        na_ratio: The most NA bags that training gets for each positive bag.
        held_out_share: Of the pairs, for validation and again for test. By default 0.1, up to 50,000 pairs.
        max_sentences: The most that a bag keeps.
        ignore_case: Find names in any letter case.
        language: A tag such as `de` or `de-DE`, whose rules split the sentences.
        seed: Decides each pair's split.
        reading: `column` and `na_label`, as the flags of those names.
    """
    sources = Sources(corpus, kb, entities, reading)
    text_options = TextOptions(language, ignore_case, max_sentences)
    split_options = SplitOptions(na_ratio, held_out_share, seed)
    documents = sources.open_corpus(Path(output_dir) / name for name in _FILES)
    with Output(output_dir, "align", [*documents.files.values(), *sources.table_paths]) as output:
        output.check(_FILES)
        # The store lies among the staged files, so that it goes when they do, even after a kill.
        with (
            output.writing(last=_BAG_FILES["train"]) as staged,
            tempfile.TemporaryDirectory(dir=staged) as store_folder,
            open_store(Path(store_folder)) as store,
        ):
            funnel, triples = _scan_and_label(store, sources, documents, text_options, seed)
            if funnel["positive_bags"]:
                labelling.split_pairs(store, split_options)
            else:
                logger.warning("No fact has both entities in one sentence, so only the method document can train")
            funnel["pairs_over_max_sentences"] = pooling.pool_sentences(store, max_sentences)
            funnel |= _count_results(store)
            _write_files(store, triples, staged)
    return funnel


def _scan_and_label(
    store: Store, sources: Sources, documents: Corpus, options: TextOptions, seed: int
) -> tuple[Funnel, list[Triple]]:
    """Fill the store, and return the funnel so far and the KB as the entities spell it."""
    kb = sources.load_kb()
    if not kb.triples:
        raise InputError("the KB holds no triple")
    listed = sources.load_entities()
    gazetteer = Gazetteer(listed or kb.aliases, options.ignore_case, kb.triples)
    annotator = Annotator(gazetteer, options.language)
    training_documents = TrainingDocuments(annotator, store.folder)
    scanner = Scanner(annotator, store.folder, seed, on_part=training_documents.note_part)
    scanner.scan(documents)
    funnel: Funnel = scanner.count()
    store.load_scan(gazetteer.entities)

    triples = _respelled(kb.triples, match_entities(kb, listed, store, unpaired=True))
    store.load_facts(triples)
    funnel |= labelling.label_pairs(store)
    funnel |= labelling.count_facts(store)
    funnel["facts_across_sentences"] = blocks.find_facts(store)
    if not funnel["positive_bags"] and not funnel["facts_across_sentences"]:
        raise _nothing_to_learn(store, funnel, documents, triples)
    training_documents.add_to(store, documents, seed)
    return funnel, triples


def _respelled(triples: list[Triple], matches: EntityMatches) -> list[Triple]:
    """The triples in the entities' ids. An id that several entities could have stays, and so labels none of them."""
    unambiguous = {kb_id: alike[0] for kb_id, alike in matches.respelled.items() if len(alike) == 1}
    ids = {kb_id: entity_id for kb_id, entity_id in unambiguous.items() if entity_id != kb_id}
    if not ids:
        return triples
    logger.info("Matched %s of the KB's ids by their spelling or name, such as %r to %r", len(ids), *min(ids.items()))
    return list(dict.fromkeys((ids.get(head, head), relation, ids.get(tail, tail)) for head, relation, tail in triples))


def _count_results(store: Store) -> Funnel:
    counts: Funnel = {split: labelling.count_bags(store, split) for split in SPLITS}
    relations = labelling.count_relations(store)
    counts["relations"] = {relation: bags for relation, bags in relations.items() if bags}
    unseen = len(relations) - len(counts["relations"])
    if unseen:
        logger.info("%s of the KB's relations have no fact within one sentence", f"{unseen:,}")
    return counts


def _write_files(store: Store, triples: Sequence[Triple], folder: Path) -> None:
    for split, name in _BAG_FILES.items():
        with (folder / name).open("wb") as file:
            write_json_lines(map(_without_sentence_notes, pooling.read_bags(store, split)), file)
    with (folder / LABELLED_DOCUMENTS).open("wb") as file:
        write_labelled_documents(store, file)
    with (folder / TRAINING_KB).open("wb") as file:
        write_triples(_without_held_out_pairs(store, triples), file)


def _without_sentence_notes(bags: pa.Table) -> pa.Table:
    """Drop the fields that no sentence of a corpus has. The writer would take longer to drop them one by one."""
    sentence = bags.schema.field("sentences").type.value_type
    narrow = pa.list_(pa.struct([field for field in sentence if field.name not in ("valid", "language")]))
    return bags.set_column(bags.column_names.index("sentences"), "sentences", bags["sentences"].cast(narrow))


def _without_held_out_pairs(store: Store, triples: Sequence[Triple]) -> Iterator[Triple]:
    held_out = labelling.held_out_pairs(store)
    heads = entity_keys(head for head, _, _ in triples).tolist()
    tails = entity_keys(tail for _, _, tail in triples).tolist()
    for triple, head, tail in zip(triples, heads, tails, strict=True):
        if (head, tail) not in held_out:
            yield triple


def _nothing_to_learn(store: Store, funnel: Funnel, corpus: Corpus, triples: Sequence[Triple]) -> InputError:
    entities = dict(store.sample_entities(5))
    if not store.kb_has_an_entity():
        cause = f"The KB has none of the entities' ids, which are like {list(entities)}, and none of their names"
    elif not funnel["mentions"]:
        cause = "No name was found. Names must match whole words, in the same letter case unless you add --ignore_case"
    elif funnel["facts_inside_longer_names"]:
        cause = f"{funnel['facts_inside_longer_names']:,} facts have an entity that is only found inside a longer name"
    else:
        cause = "Add text about the KB's facts, or aliases for its entities, and check the order of the KB's columns"
    text = next(document.text.strip() for document in corpus if document.text.strip())
    found = ", ".join(f"{funnel[stage]:,} {stage}" for stage in ("documents", "sentences", "mentions", "pairs"))
    return InputError(
        f"no document mentions both entities of a fact in the KB, so there is nothing to learn from. {cause}.\n"
        f"  Found: {found}\n"
        f"  Facts: {triples[:3]!r:.300}\n"
        f"  Names: {list(entities.values())!r:.300}\n"
        f"  Text:  {text[:300]!r}"
    )
