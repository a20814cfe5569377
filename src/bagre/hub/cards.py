"""Cards from templates. They hold figures and labels, and never a local path or a sentence of the data."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

from huggingface_hub import DatasetCard, DatasetCardData, EvalResult, ModelCard, ModelCardData

from .. import __version__
from ..markup import figure, markdown_table
from ..plots import Line, line_plot

CARD, PLOT = "README.md", "precision_recall.svg"
_SIGNATURE = "<!-- Written by bagre -->"
_TEMPLATES = Path(__file__).parent
_HEADLINE_METRICS = ("auc", "micro_f1", "macro_f1", "attention_accuracy")
_TAGS = ["bagre", "relation-extraction", "distant-supervision"]
_LIBRARIES = ("torch", "transformers", "datasets", "accelerate", "tokenizers")


def is_foreign(card: Path) -> bool:
    """Whether a README is there that bagre did not write, and so must not replace."""
    return card.exists() and _SIGNATURE.encode() not in card.read_bytes()


def _as_text(name: str) -> str:
    """A label that Markdown shows as it is."""
    return re.sub(r"[^\w /.,@-]|(?<!\w)_|_(?!\w)", lambda match: f"&#{ord(match[0])};", name)


def _table(corner: str, columns: Mapping[str, Mapping[str, Any]]) -> str:
    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = ([_as_text(name), *(figure(each.get(name)) for each in columns.values())] for name in names)
    return markdown_table([corner, *columns], rows)


def _data_tables(statistics: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    counts = {
        split: {key: value for key, value in each.items() if key != "relations"} for split, each in statistics.items()
    }
    return {
        "signature": _SIGNATURE,
        "statistics": _table("", counts),
        "labels": _table("Relation", {split: each["relations"] for split, each in statistics.items()}),
    }


@dataclass
class RunRecord:
    """What a card says of a training run. The dicts are by split."""

    flags: dict[str, Any] = field(default_factory=dict)  # of `bagre train`, with capitals in place of local paths
    statistics: dict[str, dict[str, Any]] = field(default_factory=dict)
    results: dict[str, dict[str, float]] = field(default_factory=dict)
    curves: dict[str, Line] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)  # the public name of a split's data, where it has one
    pairs_in_train: dict[str, float] = field(default_factory=dict)
    processes: int = 1


def write_model_card(folder: Path, config: Any, run: RunRecord, hub_id: str | None = None) -> None:
    base_model = config.text_config.name_or_path or None
    name = hub_id or f"bagre {config.method}" + (f" on {base_model.rpartition('/')[2]}" if base_model else "")
    is_leaked = bool(config.method in ("ka", "ce") and run.flags.get("allow_leaked_pairs"))
    headlines = [
        EvalResult("relation-extraction", source, source, metric, round(float(each[metric]), 4), dataset_split=split)
        for split, each in run.results.items()
        for source in [run.sources.get(split, "custom")]
        for metric in _HEADLINE_METRICS
        if metric in each and not is_leaked
    ]
    data = ModelCardData(
        base_model=base_model, library_name="transformers", tags=_TAGS, model_name=name, eval_results=headlines or None
    )
    card = ModelCard.from_template(
        data,
        str(_TEMPLATES / "model_card.md.jinja"),
        name=name,
        config=config,
        run=run,
        hub_id=hub_id,
        is_leaked=is_leaked,
        results=run.results and _table("", run.results),
        plot=run.curves and PLOT,
        flags=[f"--{key} {shlex.quote(str(value))}" for key, value in run.flags.items() if value is not None],
        versions={"bagre": __version__} | {library: metadata.version(library) for library in _LIBRARIES},
        **_data_tables(run.statistics),
    )
    if run.curves:
        (folder / PLOT).write_text(line_plot(run.curves, "Recall", "Precision", curves=True), "utf-8")
    card.save(folder / CARD)


def dataset_card(name: str, files: Mapping[str, str], statistics: Mapping[str, Mapping[str, Any]]) -> str:
    data = DatasetCardData(
        pretty_name=name,
        tags=_TAGS,
        configs=[
            {"config_name": "default", "data_files": [{"split": split, "path": path} for split, path in files.items()]}
        ],
    )
    template = str(_TEMPLATES / "dataset_card.md.jinja")
    return str(DatasetCard.from_template(data, template, name=_as_text(name), **_data_tables(statistics)))
