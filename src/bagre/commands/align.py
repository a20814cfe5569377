"""`bagre align`: from a corpus and a KB to bag files."""

import argparse
import logging
import shlex
from typing import Any, TextIO

from ..corpus.alignment import align
from ..corpus.options import NA_RATIO
from .corpus import add_corpus_argument, add_text_flags
from .flags import seed
from .tables import print_table

logger = logging.getLogger(__name__)


def parse(arguments: list[str], **options: Any) -> argparse.Namespace:
    """Read the command's flags, which are the keywords of `bagre.align`."""
    parser = argparse.ArgumentParser(allow_abbrev=False, **options)
    add = parser.add_argument
    add("--kb", required=True, help="a table of head, relation and tail, or an annotated corpus")
    add("-o", "--output", dest="output_dir", metavar="DIR", required=True, help="the folder for the bag files")
    add_corpus_argument(parser)
    add_text_flags(parser, "the KB's own names")
    add("--na_ratio", type=float, default=NA_RATIO, help="NA bags per positive one in training (default: %(default)s)")
    add("--held_out_share", type=float, help="for validation, and again for test (default: 0.1, up to 50,000 pairs)")
    add("--seed", type=seed, default=42, help="decides the split (default: %(default)s)")
    return parser.parse_args(arguments)


def run(options: argparse.Namespace, results: TextIO) -> None:
    """Align, and print the funnel."""
    funnel = align(**vars(options))
    print_table(funnel, results)
    if funnel["validation"]["positive_bags"] or funnel["facts_across_sentences"] > 1:
        logger.info("To train on this folder: bagre train --data_dir %s", shlex.quote(options.output_dir))
