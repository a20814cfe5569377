"""From a recipe and flags to the arguments of a run."""

import argparse
import difflib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from transformers import HfArgumentParser
from transformers.hf_argparser import string_to_bool

from ..data_scripts.files import existing_file, open_text
from ..modeling import InputError
from .arguments import BagTrainingArguments
from .job import DEFAULT_OUTPUT, ModelArguments
from .sources import FileArguments

_MAX_RECIPE = 20_000  # characters
_MAX_DEPTH = 4


class TrainingOptions(NamedTuple):
    """Everything that `bagre train` can be told."""

    model: ModelArguments
    files: FileArguments
    training: BagTrainingArguments


class _Parser(HfArgumentParser):
    def error(self, message: str) -> Any:
        raise InputError(message)  # without the usage of some 130 flags


def _unknown(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(known), n=1)
    return f"{name} is not a setting: " + (f"did you mean {close[0]}?" if close else "see `bagre train --help`")


def _read_recipe(path: Path) -> dict[str, Any]:
    """A recipe's values, all as strings: `no` is not False, nor 1e-5 a word."""
    with open_text(path) as file:
        text = file.read(_MAX_RECIPE + 1)
    if len(text) > _MAX_RECIPE:
        raise InputError(f"{path} has over {_MAX_RECIPE:,} characters, so it is no recipe. Is it a --train_file?")
    try:
        _check_nesting(path, text)
        recipe = yaml.load(text, yaml.BaseLoader) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(recipe, dict):
        raise InputError(f"{path}: a recipe is lines of `setting: value`")
    return recipe


def _check_nesting(path: Path, text: str) -> None:
    """An alias or deep nesting makes a small file huge."""
    depth = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > _MAX_DEPTH or isinstance(event, yaml.AliasEvent):
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise InputError(f"{path}, line {line}: a recipe has no aliases, and at most {_MAX_DEPTH} levels")


def _recipe_flags(name: str, known: Iterable[str]) -> list[str]:
    """A recipe as flags, so that its values are checked and converted exactly as theirs are."""
    path = existing_file(name)
    flags = []
    for key, value in _read_recipe(path).items():
        if key not in known:
            raise InputError(f"{path}: {_unknown(key, known)}")
        if isinstance(value, list):
            flags += [f"--{key}", *map(str, value)]
        elif value not in ("", "null", "~"):
            flags.append(f"--{key}={json.dumps(value) if isinstance(value, dict) else value}")
    return flags


def parse_flags(arguments: list[str], **options: Any) -> TrainingOptions:
    """Read `[RECIPE.yaml] [FLAGS]`. `options` go to the parser."""
    types: Any = [ModelArguments, FileArguments, BagTrainingArguments]
    parser = _Parser(
        types,
        usage="%(prog)s [RECIPE.yaml] [FLAGS]",
        allow_abbrev=False,
        formatter_class=argparse.HelpFormatter,
        **options,
    )
    parser.set_defaults(output_dir=DEFAULT_OUTPUT)
    for action in parser._actions:
        if action.type is string_to_bool:  # transformers lets only some of these stand without a value
            action.nargs, action.const = "?", True
    known = {action.dest for action in parser._actions}
    if arguments and not arguments[0].startswith("-"):
        recipe = _recipe_flags(arguments[0], known)
        try:
            parser.parse_known_args(recipe)
        except InputError as error:
            raise InputError(f"{arguments[0]}: {error}") from None
        arguments = recipe + arguments[1:]
    _, extra = parser.parse_known_args(arguments)
    if extra:
        raise InputError(_unknown(extra[0].split("=")[0], (f"--{name}" for name in known)))
    model, files, training = parser.parse_args_into_dataclasses(arguments, look_for_args_file=False)
    if str(training.resume_from_checkpoint).lower() == "true":
        training.resume_from_checkpoint = True
    return TrainingOptions(model, files, training)
