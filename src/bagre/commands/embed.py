import argparse
import logging
from pathlib import Path
from typing import Any, TextIO

from ..data_scripts import load_bags, load_triples
from ..data_scripts.knowledge_base import COLUMNS
from ..kg import EntityVectors, embed
from ..kg.embedding import DEFAULT_MODEL, DEFAULT_SIZE
from ..kg.vectors import DESCRIPTION
from ..modeling import InputError
from .flags import positive_int, seed
from .tables import print_table

logger = logging.getLogger(__name__)


def _columns(text: str) -> list[str]:
    if sorted(names := text.lower().replace(",", " ").split()) != sorted(COLUMNS):
        raise argparse.ArgumentTypeError(f"expected head, relation and tail in some order, not {text!r}")
    return names


def parse(arguments: list[str], **options: Any) -> argparse.Namespace:
    parser = argparse.ArgumentParser(allow_abbrev=False, **options)
    add = parser.add_argument
    add("kb", metavar="KB", help="a table of head, relation and tail; or a .npy of vectors, with --entity2id")
    add("-o", "--output", metavar="DIR", required=True)
    add("--exclude", metavar="BAGS", nargs="+", action="extend", help="leave out the edges between these bags' pairs")
    add("--model", default=DEFAULT_MODEL, help="a PyKEEN model's name (default: %(default)s)")
    add("--size", type=positive_int, default=DEFAULT_SIZE, help="numbers in a vector (default: %(default)s)")
    add("--epochs", type=positive_int, help="default: by the size of the graph")
    add("--columns", type=_columns, help="their order in a file without a header, such as head,tail,relation")
    add("--test_file", metavar="KB", help="report MRR and Hits@10 on these triples, not on held-out ones")
    add("--random_relations", action="store_true", help="give each triple another relation, as in KA-rand")
    add("--entity2id", metavar="FILE", help="each id's row in the .npy: a JSON object, or lines of an id and a row")
    add("--seed", type=seed, default=42)
    add("--overwrite", action="store_true", help="replace the vectors that DIR holds")
    return parser.parse_args(arguments)


def _import(options: argparse.Namespace) -> EntityVectors:
    if not options.entity2id or not options.kb.lower().endswith(".npy"):
        raise InputError("importing vectors takes both: bagre embed VECTORS.npy --entity2id FILE -o DIR")
    training = options.exclude, options.random_relations, options.test_file, options.epochs
    if any(training) or (options.model, options.size) != (DEFAULT_MODEL, DEFAULT_SIZE):
        raise InputError("imported vectors are already trained: the flags that shape training need a KB")
    vectors = EntityVectors.from_npy(options.kb, options.entity2id)
    logger.warning(
        "Imported vectors cannot be checked for leaks: if their graph linked test pairs, scores are inflated"
    )
    return vectors


def _train(options: argparse.Namespace) -> EntityVectors:
    if not options.exclude:
        logger.warning("No --exclude: training will refuse these vectors if the graph links a validation or test pair")
    return embed(
        load_triples(options.kb, options.columns),
        exclude=[load_bags(path) for path in options.exclude or ()],
        model=options.model,
        size=options.size,
        epochs=options.epochs,
        random_relations=options.random_relations,
        test_triples=options.test_file and load_triples(options.test_file, options.columns),
        seed=options.seed,
    )


def run(options: argparse.Namespace, results: TextIO) -> None:
    folder = Path(options.output)
    if folder.is_file():
        raise InputError(f"{folder} is a file: name a folder")
    if (folder / DESCRIPTION).exists() and not options.overwrite:
        raise InputError(f"{folder} already holds {DESCRIPTION}: choose another folder, or add --overwrite")
    vectors = _import(options) if options.entity2id or options.kb.lower().endswith(".npy") else _train(options)
    vectors.save(folder)
    print_table(vectors.report | dict(zip(("entities", "size"), vectors.vectors.shape, strict=True)), results)
