"""`bagre evaluate`: a model's figures on labelled bags, or on a corpus with its gold facts."""

import argparse
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TextIO

from ..data_scripts.annotated import annotated_sources
from ..evaluation.checks import check_leaks, labelled, report_unknown_relations
from ..evaluation.evaluator import Evaluator
from ..evaluation.extraction import evaluate
from ..evaluation.hints import explain_low_score
from ..modeling import InputError
from ..processes import join_processes
from .corpus import add_extraction_flags
from .scoring import add_leak_flag, load_scorer_and_bags, scoring_parser
from .tables import print_table

_ONLY_FOR_BAGS = ("bags", "json", "allow_leaked_pairs")
_ONLY_FOR_A_CORPUS = ("kb", "entities", "precision", "ner_model", "output")


def parse(arguments: list[str], **options: Any) -> argparse.Namespace:
    """Read the flags."""
    parser = scoring_parser(bags_help="a file of labelled bags in any supported format, or a corpus", **options)
    parser.add_argument("--json", action="store_true", help="print one JSON object instead of a table")
    add_leak_flag(parser)
    corpus = parser.add_argument_group("From documents to triples", "With --gold, BAGS is a corpus to extract from.")
    corpus.add_argument("--gold", metavar="FACTS", help="the facts that the corpus states, in any format of a KB")
    corpus.add_argument("-o", "--output", metavar="OUT", help="also write the triples, as `bagre extract` does")
    add_extraction_flags(corpus)
    return parser.parse_args(arguments)


def run(options: argparse.Namespace, results: TextIO) -> None:
    """Measure an extraction against gold facts, or else print every metric that the bags allow."""
    if options.gold is None:
        _evaluate_bags(options, results)
        return
    settings = {name: value for name, value in vars(options).items() if name not in _ONLY_FOR_BAGS}
    figures = evaluate(corpus=options.bags, **settings)
    if join_processes(options.int8).is_main:
        _print(figures, options, results)


def _evaluate_bags(options: argparse.Namespace, results: TextIO) -> None:
    for name in _ONLY_FOR_A_CORPUS:
        if getattr(options, name) is not None:
            raise InputError(f"--{name} is for measuring on a corpus: add --gold with its facts")
    path = Path(options.bags).expanduser()
    if path.is_dir() and not annotated_sources(path):
        raise InputError(
            f"{options.bags} is a folder. To measure on its documents, add --gold with the facts that they state. "
            "To measure on labelled bags, name their file"
        )
    scorer, bags = load_scorer_and_bags(options)
    bags = labelled(bags, options.bags)
    report_unknown_relations(bags, scorer.relations, options.bags)
    check_leaks(scorer.model, bags, "test", options.allow_leaked_pairs)
    metrics = Evaluator(scorer, options.batch_size)(bags)
    if join_processes().is_main:
        _print(metrics, options, results)
        explain_low_score(scorer, bags, metrics)


def _print(metrics: Mapping[str, float], options: argparse.Namespace, results: TextIO) -> None:
    if options.json:
        print(json.dumps(metrics), file=results)
    else:
        print_table(metrics, results)
    results.flush()  # so that a hint comes after the figures that it explains
