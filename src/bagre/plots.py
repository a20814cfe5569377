"""Line plots as SVG, for reports, studies and model cards."""

import io
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from .metrics import Ranking

Line = tuple[Sequence[Any], Sequence[float | None]]

_CURVE_POINTS = 300
# Labels are users' text, never formulas. The salt makes the same plot the same file.
_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "bagre",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}


def curve_points(ranking: Ranking) -> tuple[list[float], list[float]]:
    """Recall and precision at a few hundred points of the curve."""
    count = len(ranking.recall)
    rows = np.linspace(0, count - 1, min(count, _CURVE_POINTS)).round().astype(int)
    return ranking.recall[rows].round(5).tolist(), ranking.precision[rows].round(5).tolist()


def line_plot(lines: Mapping[str, Line], x_label: str, y_label: str, curves: bool = False) -> str:
    """Marked points joined by lines or, with `curves`, plain lines on the unit square."""
    import matplotlib.figure  # half a second, which only those who draw should pay

    with matplotlib.rc_context(_STYLE):
        figure = matplotlib.figure.Figure(figsize=(5.6, 3.6), layout="constrained")
        axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
        handles = [
            axes.plot(x, np.array(y, dtype=float), marker="" if curves and len(x) > 1 else marker)[0]
            for (x, y), marker in zip(lines.values(), cycle("os^Dv"))
        ]
        if curves:
            axes.set(xlim=(0, 1.01), ylim=(0, 1.02))
        axes.legend(handles, list(lines), frameon=False)
        figure.savefig(svg := io.StringIO(), format="svg", metadata={"Date": None})
    return svg.getvalue()
