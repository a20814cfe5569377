"""A study's tables and plots, as Markdown and SVG."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..data_scripts.files import write_text
from ..markup import markdown_table

Runs = Sequence[Mapping[str, float]]  # one per seed


def mean(runs: Runs, metric: str) -> float:
    return statistics.mean(run[metric] for run in runs)


def _short(value: float) -> str:
    return f"{value:.{4 if 0 < value < 0.001 else 3}f}".replace("0.", ".", abs(value) < 0.9995)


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
        return f"## {self.title}\n\n{markdown_table(self.columns, self.rows)}\n"

    def save(self, folder: Path, name: str, seeds: Sequence[int]) -> None:
        if self.plot:
            write_text(folder / f"{name}.svg", self.plot)
        write_text(
            folder / f"{name}.md",
            f"{self.markdown()}\nSeeds: {list(seeds)}\n" + (f"\n![{self.title}]({name}.svg)\n" if self.plot else ""),
        )


def join_sections(folder: Path, names: Iterable[str], encoder: str) -> Path:
    """One page of the sections that have been saved, by this call of the command or an earlier one."""
    saved = [path.read_text("utf-8") for name in names if (path := folder / f"{name}.md").exists()]
    opening = (
        f"# Study\n\nTest figures of {encoder}. Those in brackets are the papers', with BERT-base on their own data.\n"
    )
    write_text(folder / "study.md", "\n".join([opening, *saved]))
    return folder / "study.md"
