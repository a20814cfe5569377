"""Results as a person reads them."""

from collections.abc import Mapping
from typing import Any, TextIO


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in text)


def print_table(values: Mapping[str, Any], file: TextIO, indent: str = "") -> None:
    width = max(map(len, values), default=0)
    for name, value in values.items():
        if isinstance(value, Mapping):
            print(f"{indent}{name}", file=file)
            print_table(value, file, indent + "  ")
        else:
            shown = format(value, {float: ",.4f", int: ","}.get(type(value), ""))
            print(f"{indent}{printable(name):{width}}  {shown:>10}", file=file)
