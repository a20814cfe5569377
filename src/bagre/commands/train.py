from typing import TextIO

from ..training.flags import Options, parse_flags
from ..training.job import run_training
from .tables import print_table

parse = parse_flags


def run(options: Options, results: TextIO) -> None:
    metrics = run_training(*options)
    if options[2].process_index == 0:
        shown = {
            title: {name.removeprefix(prefix): value for name, value in metrics.items() if name.startswith(prefix)}
            for title, prefix in (("training", "train_"), ("validation", "eval_"), ("test", "test_"))
        }
        print_table({title: values for title, values in shown.items() if values}, results)
