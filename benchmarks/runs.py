"""Training runs that are done once, and whose results are read back after that."""

import json
import statistics
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from bagre import cli
from bagre.training.checkpoints import remove_checkpoints
from bagre.training.job import RESULTS


def bagre_command(*arguments: Any) -> None:
    with redirect_stdout(sys.stderr):
        cli.main([str(argument) for argument in arguments])


def trained(folder: Path, **settings: Any) -> dict[str, float]:
    if not (folder / "config.json").exists():
        bagre_command("train", f"--output_dir={folder}", *(f"--{name}={value}" for name, value in settings.items()))
        remove_checkpoints(folder)
    return json.loads((folder / RESULTS).read_text())


def mean_of(runs: list[dict[str, float]], metric: str) -> str:
    values = [run[metric] for run in runs]
    spread = f" ± {statistics.stdev(values):.3f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.3f}{spread}"
