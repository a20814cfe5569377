"""Cards from templates. They hold figures and labels, and never a local path or a sentence of the data."""

import math
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

from huggingface_hub import DatasetCard, DatasetCardData, EvalResult, ModelCard, ModelCardData

from .. import __version__
from ..data_scripts.digests import content_digest
from ..markup import format_figure, markdown_table
from ..modeling.configuration_bagre import BagConfig
from ..modeling.methods import find_method
from ..plots import Curve, plot_curves

CARD = "README.md"
PLOT = "precision_recall.svg"
_TEMPLATES = Path(__file__).parent
_TASK = "relation-extraction"
_HEADLINE_METRICS = ("precision", "recall", "auc", "micro_f1", "macro_f1", "attention_accuracy")
_TAGS = ["bagre", _TASK, "distant-supervision"]
_LIBRARIES = ("torch", "transformers", "datasets", "accelerate", "tokenizers")
_UNNAMED_DATA = "custom"
# The Hub rejects a card whose `dataset.type` or `base_model` has any other form.
_HUB_ID = re.compile(r"(?:[\w-]+/)?[\w.-]+", re.ASCII)
_MARKDOWN_SYNTAX = re.compile(r"[^\w /.,@-]|(?<!\w)_|_(?!\w)")

StatisticsBySplit = Mapping[str, Mapping[str, Any]]  # as `bag_statistics` gives them


@dataclass
class RunRecord:
    """What a card says of a training run. All the dicts but `flags` are by split.

    Args:
        flags: Those of `bagre train`, with capitals in place of local paths. A list repeats its flag.
        statistics: What `bag_statistics` says of the bags, or the counts of the `documents` and their facts.
        results: The metrics.
        curves: The precision-recall curve.
        sources: The data's public name, where it has one: words, or an id and perhaps a configuration after a space.
        pairs_in_train: How many of the pairs also occur in training.
        processes: How many shared the run.
    """

    flags: dict[str, Any] = field(default_factory=dict)
    statistics: dict[str, dict[str, Any]] = field(default_factory=dict)
    results: dict[str, dict[str, float]] = field(default_factory=dict)
    curves: dict[str, Curve] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    pairs_in_train: dict[str, float] = field(default_factory=dict)
    processes: int = 1

    @property
    def is_on_documents(self) -> bool:
        """Whether training and validation read whole documents. Any other split is of bags."""
        return "documents" in self.statistics.get("train", ())


def write_model_card(folder: Path, config: BagConfig, run: RunRecord, hub_id: str | None = None) -> None:
    """Write a model's card into `folder`, and beside it the plot that it shows."""
    base_model = _base_model(config)
    name = hub_id or _model_name(config.method, base_model)
    is_leaked = bool(run.flags.get("allow_leaked_pairs") and getattr(config, "entity_size", 0))
    headlines = [] if is_leaked else list(_headline_results(run))
    front_matter = ModelCardData(
        base_model=base_model, library_name="transformers", tags=_TAGS, model_name=name, eval_results=headlines or None
    )
    card = ModelCard.from_template(
        front_matter,
        str(_TEMPLATES / "model_card.md.jinja"),
        name=name,
        config=config,
        reads_documents=find_method(config.method).reads_documents,
        types=", ".join(map(_escape_markdown, getattr(config, "entity_types", ()))),
        run=run,
        hub_id=hub_id,
        is_leaked=is_leaked,
        results=_table("", run.results),
        plot=PLOT,
        flags=list(_command_flags(run.flags)),
        versions={"bagre": __version__} | {library: metadata.version(library) for library in _LIBRARIES},
        **_data_tables(run.statistics),
    )
    if run.curves:
        (folder / PLOT).write_text(plot_curves(run.curves), "utf-8")
    card.save(folder / CARD)


def write_dataset_card(folder: Path, name: str, files: Mapping[str, str], statistics: StatisticsBySplit) -> None:
    """Write the card that tells `datasets` and the Hub which of `files` holds each split."""
    data_files = [{"split": split, "path": path} for split, path in files.items()]
    # `datasets` caches a local data set under its folder's name and this configuration, whatever its files hold.
    description = f"Bags with the digest {content_digest(*(folder / path for path in files.values()))}"
    configs = [{"config_name": "default", "description": description, "data_files": data_files}]
    front_matter = DatasetCardData(pretty_name=name, tags=_TAGS, configs=configs)
    template = str(_TEMPLATES / "dataset_card.md.jinja")
    card = DatasetCard.from_template(front_matter, template, name=_escape_markdown(name), **_data_tables(statistics))
    card.save(folder / CARD)


def _base_model(config: BagConfig) -> str | None:
    name = config.text_config.name_or_path or ""
    return name if _HUB_ID.fullmatch(name) else None


def _model_name(method: str, base_model: str | None) -> str:
    if base_model is None:
        return f"bagre {method}"
    return f"bagre {method} on {base_model.rpartition('/')[2]}"


def _headline_results(run: RunRecord) -> Iterator[EvalResult]:
    """The figures for the card's `model-index`, which the Hub shows beside the model."""
    for split, metrics in run.results.items():
        source = run.sources.get(split, _UNNAMED_DATA)
        dataset_id, dataset_config = _parse_source(source)
        for metric in _HEADLINE_METRICS:
            if math.isfinite(metrics.get(metric, math.nan)):
                yield EvalResult(
                    task_type=_TASK,
                    dataset_type=dataset_id,
                    dataset_name=source,
                    dataset_config=dataset_config,
                    dataset_split=split,
                    metric_type=metric,
                    metric_value=round(float(metrics[metric]), 4),
                )


def _parse_source(source: str) -> tuple[str, str | None]:
    """The id and the configuration in a data set's public name."""
    dataset_id, _, configuration = source.partition(" ")
    if not _HUB_ID.fullmatch(dataset_id) or " " in configuration:
        return _UNNAMED_DATA, None
    return dataset_id, configuration or None


def _command_flags(flags: Mapping[str, Any]) -> Iterator[str]:
    for name, setting in flags.items():
        values = setting if isinstance(setting, list) else [setting]
        for value in values:
            if value is not None:
                yield f"--{name} {shlex.quote(str(value))}"


def _data_tables(statistics: StatisticsBySplit) -> dict[str, str]:
    counts = {split: dict(figures) for split, figures in statistics.items()}
    labels = {split: figures.pop("relations") for split, figures in counts.items()}
    return {"statistics": _table("", counts), "labels": _table("Relation", labels)}


def _table(corner: str, columns: Mapping[str, Mapping[str, float]]) -> str:
    """A table with a row for each name that any column has."""
    row_names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = []
    for name in row_names:
        figures = [format_figure(column.get(name)) for column in columns.values()]
        rows.append([_escape_markdown(name), *figures])
    return markdown_table([corner, *columns], rows)


def _escape_markdown(label: str) -> str:
    return _MARKDOWN_SYNTAX.sub(lambda match: f"&#{ord(match[0])};", label)
