"""The figures as one HTML page that loads nothing else."""

import base64
from collections.abc import Mapping
from typing import Any

import jinja2

from ..markup import MARK_STYLE, figure, marked_html
from ..plots import line_plot


def _image(svg: str) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def render_report(figures: Mapping[str, Any], title: str = "Diagnosis") -> str:
    """The page for what `diagnose` returns."""
    models = figures["models"]
    curves = {name: (model["curve"]["recall"], model["curve"]["precision"]) for name, model in models.items()}
    lengths = {}
    for name, model in models.items():
        filled = {tokens: group["auc"] for tokens, group in model["passage_length"].items() if group["bags"]}
        lengths[name] = list(filled), list(filled.values())
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"figure": figure, "marked": marked_html}
    return environment.get_template("report.html.jinja").render(
        **figures,
        title=title,
        mark_style=MARK_STYLE,
        metric_names=dict.fromkeys(name for model in models.values() for name in model["metrics"]),
        relation_names=dict.fromkeys(name for model in models.values() for name in model["relations"]),
        curve_plot=_image(line_plot(curves, "Recall", "Precision", curves=True)),
        length_plot=_image(line_plot(lengths, "Tokens in the passage", "AUC")),
    )
