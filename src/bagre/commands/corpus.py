"""The flags that `align` and `extract` share."""

import argparse

from ..corpus.pooling import MAX_SENTENCES
from .flags import positive_int


def add_corpus_flags(parser: argparse.ArgumentParser, without_entities: str) -> None:
    add = parser.add_argument
    add("corpus", metavar="CORPUS", help="a text file, a folder of them, or JSON Lines, Parquet or CSV with a `text`")
    add(
        "--entities", metavar="FILE", help=f"a table of id, name and type, a row per alias; default: {without_entities}"
    )
    add("--ignore_case", action="store_true", help="find names in any letter case")
    add("--language", default="en", help="whose rules split the sentences (default: %(default)s)")
    add("--max_sentences", type=positive_int, default=MAX_SENTENCES, help="kept of a pair (default: %(default)s)")
