"""What the commands that score share: their flags, and a model and bags ready on this process's device."""

import argparse
import logging
from typing import Any

import datasets

from ..backends.precision import DTYPES
from ..data_scripts import load_bags
from ..inference.loading import load_scorer
from ..inference.scorer import BATCH_SIZE, Scorer, check_threshold
from ..inference.tokenized import tokenized
from ..processes import join_processes
from .flags import add_reading_flags, positive_int, read_options

logger = logging.getLogger(__name__)


def add_precision_flags(parser: argparse.ArgumentParser) -> None:
    """Add `--dtype` and `--int8`."""
    parser.add_argument("--dtype", choices=DTYPES, default="auto", help="auto: the fastest that the hardware has")
    parser.add_argument("--int8", action="store_true", help="quantise the encoder, and run it on the CPU (x86)")


def add_leak_flag(parser: argparse.ArgumentParser) -> None:
    """Add `--allow_leaked_pairs`."""
    parser.add_argument(
        "--allow_leaked_pairs", action="store_true", help="for ka and ce: measure pairs that their graph linked"
    )


def add_scoring_flags(parser: argparse.ArgumentParser) -> None:
    """Add the threshold, the precision and the batch size."""
    parser.add_argument("--threshold", type=float, help="default: the model's, fitted on validation")
    add_precision_flags(parser)
    parser.add_argument(
        "--batch_size", type=positive_int, default=BATCH_SIZE, help="bags, or documents, to take at a time"
    )


def model_parser(**options: Any) -> argparse.ArgumentParser:
    """A parser whose first argument is a model."""
    parser = argparse.ArgumentParser(allow_abbrev=False, **options)
    parser.add_argument("model", metavar="MODEL", help="a folder from `bagre train`, or a Hub id")
    return parser


def scoring_parser(bags_help: str = "a file in any supported format", **options: Any) -> argparse.ArgumentParser:
    """A parser for a model and a file of bags."""
    parser = model_parser(**options)
    parser.add_argument("bags", metavar="BAGS", help=bags_help)
    add_scoring_flags(parser)
    add_reading_flags(parser)
    return parser


def load_scorer_and_bags(options: argparse.Namespace) -> tuple[Scorer, datasets.Dataset]:
    """The model and the tokenised bags that `scoring_parser`'s arguments name."""
    processes = join_processes()
    if processes.count > 1:
        logger.info("Scoring on %d processes", processes.count)
    scorer = load_scorer(options.model, options.dtype, options.int8)
    if options.threshold is not None:
        scorer.config.threshold = check_threshold(options.threshold)
    with processes.main_first():
        return scorer, tokenized(load_bags(options.bags, **read_options(options)), scorer.processor)
