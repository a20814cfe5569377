import argparse
import shlex
from typing import Any, TextIO

from ..data_scripts import load_bags
from ..data_scripts.schema import SPLITS
from ..hub.export import export_dataset
from ..modeling import InputError


def parse(arguments: list[str], **options: Any) -> argparse.Namespace:
    parser = argparse.ArgumentParser(allow_abbrev=False, **options)
    for split in SPLITS:
        parser.add_argument(f"--{split}_file", dest=split, metavar="BAGS", help="in any supported format")
    parser.add_argument("-o", "--output", metavar="DIR", required=True)
    return parser.parse_args(arguments)


def run(options: argparse.Namespace, results: TextIO) -> None:
    paths = {split: path for split in SPLITS if (path := getattr(options, split))}
    if not paths:
        raise InputError("give a --train_file, a --validation_file or a --test_file")
    export_dataset({split: load_bags(path) for split, path in paths.items()}, options.output)
    print(f"To publish it: hf upload OWNER/NAME {shlex.quote(options.output)} --repo-type dataset", file=results)
