"""A study's tables and plots, as Markdown and SVG."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..data_scripts.files import atomic_output

Runs = Sequence[Mapping[str, float]]  # one per seed


def mean(runs: Runs, metric: str) -> float:
    return statistics.mean(run[metric] for run in runs)


def _short(value: float) -> str:
    return f"{value:.3f}".replace("0.", ".", abs(value) < 0.9995)


def cell(runs: Runs, metric: str, published: float | None = None) -> str:
    """The mean over the seeds, their standard deviation, and the paper's figure in brackets.

    >>> cell([{"auc": 0.8}, {"auc": 0.9}], "auc", 0.91)
    '.850 ± .071 (.910)'
    """
    if not all(run.get(metric) is not None for run in runs):
        return ""
    spread = f" ± {_short(statistics.stdev(run[metric] for run in runs))}" if len(runs) > 1 else ""
    return _short(mean(runs, metric)) + spread + ("" if published is None else f" ({_short(published)})")


@dataclass
class Section:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    plot: str | None = None  # SVG

    def markdown(self) -> str:
        lines = [f"| {' | '.join(cells)} |" for cells in (self.columns, *self.rows)]
        return "\n".join([f"## {self.title}", "", lines[0], "|---" * len(self.columns) + "|", *lines[1:], ""])

    def save(self, folder: Path, name: str) -> None:
        if self.plot:
            _write(folder / f"{name}.svg", self.plot)
        _write(folder / f"{name}.md", self.markdown() + (f"\n![{self.title}]({name}.svg)\n" if self.plot else ""))


def _write(path: Path, text: str) -> None:
    with atomic_output(path) as file:
        file.write(text.encode())


def join_sections(folder: Path, names: Iterable[str]) -> Path:
    """One page of the sections that have been saved, by this call of the command or an earlier one."""
    saved = [path.read_text("utf-8") for name in names if (path := folder / f"{name}.md").exists()]
    opening = "# Study\n\nTest figures. Those in brackets are the papers', with BERT-base on their own data.\n"
    _write(folder / "study.md", "\n".join([opening, *saved]))
    return folder / "study.md"
