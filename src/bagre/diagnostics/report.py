"""The figures as one HTML page that loads nothing else."""

import base64

import jinja2

from ..markup import MARK_STYLE, format_figure, mark_mentions
from ..modeling.methods import find_method
from ..plots import Curve, plot_curves, plot_series
from .figures import Diagnosis


def render_report(diagnosis: Diagnosis, title: str = "Diagnosis") -> str:
    """The page for what `diagnose` returns."""
    models = diagnosis["models"]
    curves = {name: Curve(**model["curve"]) for name, model in models.items()}
    auc_by_length = {}
    for name, model in models.items():
        groups = model["passage_length"]
        auc_by_length[name] = {tokens: group["auc"] for tokens, group in groups.items() if group["bags"]}

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"figure": format_figure, "marked": mark_mentions}
    return environment.get_template("report.html.jinja").render(
        **diagnosis,
        title=title,
        document_models=[name for name, model in models.items() if find_method(model["method"]).reads_documents],
        mark_style=MARK_STYLE,
        metric_names=dict.fromkeys(name for model in models.values() for name in model["metrics"]),
        relation_names=dict.fromkeys(name for model in models.values() for name in model["relations"]),
        curve_plot=_data_url(plot_curves(curves)),
        length_plot=_data_url(plot_series(auc_by_length, "Tokens in the passage", "AUC")),
    )


def _data_url(svg: str) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
