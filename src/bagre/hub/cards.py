"""Cards from templates. They hold figures and labels, and never a local path or a sentence of the data."""

import re
import shlex
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from huggingface_hub import DatasetCard, DatasetCardData, EvalResult, ModelCard, ModelCardData

from .. import __version__
from ..plots import Line, line_plot

CARD, PLOT = "README.md", "precision_recall.svg"
_SIGNATURE = "<!-- Written by bagre -->"
_TEMPLATES = Path(__file__).parent
_HEADLINE_METRICS = ("auc", "micro_f1", "macro_f1", "attention_accuracy")
_LIBRARIES = ("torch", "transformers", "datasets", "accelerate", "tokenizers")


def is_foreign(card: Path) -> bool:
    """Whether a README is there that bagre did not write, and so must not replace."""
    return card.exists() and _SIGNATURE.encode() not in card.read_bytes()


def _as_text(name: str) -> str:
    """A label that Markdown shows as it is."""
    return re.sub(r"[^\w /.,-]|(?<!\w)_|_(?!\w)", lambda match: f"&#{ord(match[0])};", name)


def _figure(value: Any) -> str:
    return "" if value is None else format(value, "," if isinstance(value, int) else ".3f")


def _table(corner: str, columns: Mapping[str, Mapping[str, Any]]) -> str:
    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = [
        [_as_text(name).replace("&#64;", "@"), *(_figure(each.get(name)) for each in columns.values())]
        for name in names
    ]
    lines = [f"| {' | '.join(cells)} |" for cells in ([corner, *columns], *rows)]
    return "\n".join([lines[0], "|---" + "|---:" * len(columns) + "|", *lines[1:]])


def _data_tables(statistics: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    counts = {
        split: {key: value for key, value in each.items() if key != "relations"} for split, each in statistics.items()
    }
    return {
        "signature": _SIGNATURE,
        "statistics": _table("", counts),
        "labels": _table("Relation", {split: each["relations"] for split, each in statistics.items()}),
    }


def write_model_card(
    folder: Path,
    config: Any,
    settings: Mapping[str, Any],
    statistics: Mapping[str, Mapping[str, Any]],
    results: Mapping[str, Mapping[str, float]],
    curves: Mapping[str, Line],
    hub_id: str | None = None,
    dataset_name: str | None = None,
) -> None:
    """
    Args:
        settings: Flags of `bagre train`.
        statistics, results, curves: By split.
    """
    base_model = config.text_config.name_or_path or None
    name = hub_id or f"bagre {config.method}" + (f" on {base_model.rpartition('/')[2]}" if base_model else "")
    headlines = [
        EvalResult(
            "relation-extraction",
            dataset_name or "custom",
            dataset_name or "Custom",
            metric,
            round(float(each[metric]), 4),
            dataset_split=split,
        )
        for split, each in results.items()
        for metric in _HEADLINE_METRICS
        if metric in each
    ]
    data = ModelCardData(
        base_model=base_model,
        library_name="transformers",
        tags=["bagre", "relation-extraction", "distant-supervision"],
        model_name=name,
        eval_results=headlines or None,
    )
    flags = {"method": config.method, "model_name_or_path": base_model or "ENCODER", **settings}
    card = ModelCard.from_template(
        data,
        str(_TEMPLATES / "model_card.md.jinja"),
        name=name,
        config=config,
        hub_id=hub_id,
        dataset_name=dataset_name,
        results=results and _table("", results),
        plot=curves and PLOT,
        flags=[f"--{key} {shlex.quote(str(value))}" for key, value in flags.items() if value is not None],
        versions={"bagre": __version__} | {library: metadata.version(library) for library in _LIBRARIES},
        **_data_tables(statistics),
    )
    if curves:
        (folder / PLOT).write_text(line_plot(curves, "Recall", "Precision", curves=True), "utf-8")
    card.save(folder / CARD)


def dataset_card(name: str, files: Mapping[str, str], statistics: Mapping[str, Mapping[str, Any]]) -> str:
    data = DatasetCardData(
        pretty_name=name,
        tags=["bagre", "relation-extraction", "distant-supervision"],
        configs=[
            {"config_name": "default", "data_files": [{"split": split, "path": path} for split, path in files.items()]}
        ],
    )
    template = str(_TEMPLATES / "dataset_card.md.jinja")
    return str(DatasetCard.from_template(data, template, name=_as_text(name), **_data_tables(statistics)))
