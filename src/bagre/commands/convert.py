import argparse
from typing import Any, TextIO

from ..data_scripts import bag_statistics, load_bags, write_bags
from ..data_scripts.files import check_output
from ..data_scripts.writing import check_bag_file_name
from .tables import print_table


def parse(arguments: list[str], **options: Any) -> argparse.Namespace:
    parser = argparse.ArgumentParser(allow_abbrev=False, **options)
    parser.add_argument("file", metavar="FILE", help="bag records, or the OpenNRE, Lin or FewRel format")
    parser.add_argument("-o", "--output", metavar="OUT", help=".jsonl, .jsonl.gz or .parquet; default: statistics only")
    return parser.parse_args(arguments)


def run(options: argparse.Namespace, results: TextIO) -> None:
    if output := options.output and check_output(options.output, options.file):
        check_bag_file_name(output)
    bags = load_bags(options.file)
    if output:
        write_bags(bags, output)
    print_table(bag_statistics(bags), results)
