"""Imports run one way."""

import ast
import pkgutil
from importlib.util import find_spec, resolve_name
from pathlib import Path

import bagre

# Each may import only those before it.
ORDER = (
    *("modeling", "metrics", "data_scripts", "sample", "launch", "markup", "plots", "tokenized", "inference"),
    *("evaluation", "kg", "hub", "corpus", "diagnostics", "training", "studies", "demo", "commands", "cli", "__main__"),
)


def test_a_part_imports_only_those_below_it():
    for module in pkgutil.walk_packages(bagre.__path__, "bagre."):
        spec, own = find_spec(module.name), module.name.split(".")[1]
        for node in ast.walk(ast.parse(Path(spec.origin).read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                source = resolve_name("." * node.level + (node.module or ""), spec.parent)
                parts = {f"{source}.{name.name}".split(".")[1] for name in node.names} - {"__version__"}
                assert parts <= set(ORDER[: ORDER.index(own) + 1]), f"{module.name} imports {parts}"
