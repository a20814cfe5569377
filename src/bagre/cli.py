"""The `bagre` command. Each subcommand is a module in `commands/` with a `parse` and a `run`."""

import argparse
import os
import sys
from contextlib import redirect_stdout
from importlib import import_module

import torch

from . import __version__
from .commands.process import configure_process
from .modeling import InputError

COMMANDS = {
    "align": "turn documents and a knowledge base into training, validation and test bags",
    "train": "train a model, choose its weights and threshold on validation, test it, and save it",
    "extract": "find new triples in documents, each with its score and evidence",
    "evaluate": "measure a model on labelled bags, or from documents to triples",
    "predict": "write each bag's relations, with scores and evidence",
    "convert": "write any supported format as bag records, and print its statistics",
    "export": "write bag files as a data set for the Hub",
    "demo": "serve the web demo, or write it as a Space",
    "embed": "make entity vectors from a knowledge base, for the methods ka and ce",
    "bagrel": "build the BagRel benchmark from FewRel",
    "diagnose": "write a report of the papers' analyses, for one model or several",
    "study": "rerun the papers' experiments, and draw their tables and plots",
}


def main(arguments: list[str] | None = None) -> None:
    """Run one command. A user's mistake ends it with a message and no traceback."""
    parser = argparse.ArgumentParser(
        prog="bagre",
        description="Bag-level relation extraction.",
        epilog="commands:\n" + "\n".join(f"  {name:10}{summary}" for name, summary in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, metavar="...", help="see `bagre COMMAND --help`")
    chosen = parser.parse_args(arguments)
    configure_process()
    try:
        command = import_module(f".commands.{chosen.command}", __package__)
        options = command.parse(chosen.arguments, prog=f"bagre {chosen.command}", description=COMMANDS[chosen.command])
        results = sys.stdout
        with redirect_stdout(sys.stderr):  # libraries print their progress, and stdout is for results
            command.run(options, results)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        sys.exit(f"bagre {chosen.command}: error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
