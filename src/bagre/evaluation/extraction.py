"""Measuring a model from files to triples."""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from torch import nn

from ..corpus.sources import CorpusSource, TableSource
from ..inference.extraction import extract
from ..inference.scorer import Scorer
from ..processes import join_processes


def evaluate(
    model: str | os.PathLike | nn.Module | Scorer,
    corpus: CorpusSource,
    gold: TableSource,
    output: str | os.PathLike | None = None,
    **options: Any,
) -> dict[str, float]:
    """Extract from a corpus, and return the funnel, which ends with `precision`, `recall` and `f1`.

    Args:
        gold: The facts that the corpus states, in any form that a KB may have.
        output: A file that also gets the triples.
        options: The other keywords of `extract`. With `kb`, only the facts that it lacks are measured.
    """
    processes = join_processes(options.get("int8", False))
    with ExitStack() as cleanup:
        if output is None:  # processes share their work through a folder, and the rows need not fit in memory
            folder = cleanup.enter_context(tempfile.TemporaryDirectory()) if processes.is_main else ""
            output = Path(processes.from_main(folder)) / "triples.parquet"
        return extract(model, corpus, output, gold=gold, **options).funnel
