"""What `evaluate` and `predict` share: their flags, and a model and bags ready on this process's device."""

import argparse
import logging
from typing import Any

import datasets
from accelerate import PartialState

from ..data_scripts import load_bags
from ..inference import load_model
from ..launch import runs_on_cpu
from ..modeling import Scorer
from ..modeling.scoring import BATCH_SIZE, DTYPES, check_threshold
from ..tokenized import tokenized
from .flags import positive_int

logger = logging.getLogger(__name__)


def scoring_parser(**options: Any) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(allow_abbrev=False, **options)
    parser.add_argument("model", metavar="MODEL", help="a folder from `bagre train`, or a Hub id")
    parser.add_argument("bags", metavar="BAGS", help="a file in any supported format")
    parser.add_argument("--threshold", type=float, help="default: the model's, fitted on validation")
    parser.add_argument("--dtype", choices=DTYPES, default="auto", help="auto: bfloat16 where the hardware has it")
    parser.add_argument("--int8", action="store_true", help="quantise the encoder, and run it on the CPU (x86)")
    parser.add_argument(
        "--batch_size", type=positive_int, default=BATCH_SIZE, help="bags that a process takes at a time"
    )
    return parser


def load(options: argparse.Namespace) -> tuple[Scorer, datasets.Dataset, PartialState]:
    state = PartialState(cpu=options.int8 or runs_on_cpu())
    if state.num_processes > 1:
        logger.info("Scoring on %d processes", state.num_processes)
    model, processor = load_model(options.model)
    if options.threshold is not None:
        model.config.threshold = check_threshold(options.threshold)
    with state.local_main_process_first():
        bags = tokenized(load_bags(options.bags), processor)
    return Scorer(model.to(state.device), processor, options.dtype, options.int8), bags, state
