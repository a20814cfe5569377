import argparse
import shlex
from pathlib import Path
from typing import Any, TextIO

from ..data_scripts import load_bags
from ..data_scripts.files import check_output
from ..hub.export import export_dataset

_SPLITS = ("train", "validation", "test")


def parse(arguments: list[str], **options: Any) -> argparse.Namespace:
    parser = argparse.ArgumentParser(allow_abbrev=False, **options)
    for split in _SPLITS:
        parser.add_argument(f"--{split}_file", dest=split, metavar="BAGS", help="in any supported format")
    parser.add_argument("-o", "--output", metavar="DIR", required=True)
    return parser.parse_args(arguments)


def run(options: argparse.Namespace, results: TextIO) -> None:
    paths = {split: path for split in _SPLITS if (path := getattr(options, split))}
    for split in paths:
        check_output(Path(options.output, "data", f"{split}.parquet"), *paths.values())
    export_dataset({split: load_bags(path) for split, path in paths.items()}, options.output)
    print(f"To publish it: hf upload OWNER/NAME {shlex.quote(options.output)} --repo-type dataset", file=results)
