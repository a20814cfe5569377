"""Training runs that are done once, and read back after that."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from ..data_scripts.files import remembered
from ..modeling import InputError
from ..training.checkpoints import remove_checkpoints
from ..training.flags import parse_flags
from ..training.job import RESULTS, run_training

logger = logging.getLogger(__name__)


class Lab:
    """A folder of runs that all take `flags`, those of `bagre train`, and are repeated for each seed."""

    def __init__(self, folder: Path, flags: Sequence[str], seeds: Sequence[int]) -> None:
        self.folder, self.flags, self.seeds = folder, list(flags), list(seeds)

    def pin(self, name: str, value: Any) -> None:
        """Refuse to mix finished runs with others made from different settings or data."""
        path = self.folder / "pinned" / f"{name}.json"
        if not any(self.folder.glob("runs/*/*")):
            path.unlink(missing_ok=True)
        if remembered(path, lambda: value) != value:
            raise InputError(
                f"{self.folder} holds runs with other {name} (see {path}): repeat their command, or choose another -o"
            )

    def models(self, name: str, **settings: Any) -> list[Path]:
        """The folders of the run `name`, one per seed, trained now if they are not there."""
        folders = [self.folder / "runs" / f"{name}-{seed}" for seed in self.seeds]
        for folder, seed in zip(folders, self.seeds, strict=True):
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{folder}.lock"):  # another process may be at work on the same run
                if not (folder / "config.json").exists():
                    logger.info("Run %s", folder.name)
                    own = settings | {"seed": seed, "output_dir": folder}
                    run_training(*parse_flags([*self.flags, *(f"--{key}={value}" for key, value in own.items())]))
                    remove_checkpoints(folder)
        return folders


def test_results(folders: Sequence[Path]) -> list[dict[str, float]]:
    runs = [json.loads((folder / RESULTS).read_text()) for folder in folders]
    return [{key.removeprefix("test_"): value for key, value in run.items() if key.startswith("test_")} for run in runs]
