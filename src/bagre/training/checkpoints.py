"""When to write a checkpoint, and which one a run may continue from."""

import json
import shutil
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from accelerate.utils import broadcast_object_list
from transformers import TrainerCallback, TrainerControl, TrainerState

from ..data_scripts.files import write_json
from ..modeling import InputError

# Written once all processes have saved their part, so a checkpoint without it was cut short.
SEAL = "run.json"
_FINISHED = "finished"
_STEPS_BETWEEN_CLOCK_CHECKS = 20


def checkpoints_in(folder: str | Path) -> list[Path]:
    """Oldest first."""
    found = [path for path in Path(folder).glob("checkpoint-*") if path.name.removeprefix("checkpoint-").isdigit()]
    return sorted(found, key=lambda path: int(path.name.removeprefix("checkpoint-")))


def remove_checkpoints(folder: str | Path, kept: Iterable[str | Path] = (), limit: int = 0) -> None:
    """All but those `kept`, and as many of the newest whole ones as make up `limit`."""
    names = {Path(checkpoint).name for checkpoint in kept}
    for checkpoint in reversed(checkpoints_in(folder)):
        if len(names) < limit and (checkpoint / SEAL).exists():
            names.add(checkpoint.name)
        if checkpoint.name not in names:
            (checkpoint / SEAL).unlink(missing_ok=True)
            shutil.rmtree(checkpoint)


def seal(checkpoint: Path, run: dict[str, Any]) -> None:
    write_json(checkpoint / SEAL, run)


def _last_sealed(folder: str | Path, run: dict[str, Any]) -> tuple[Path | None, list[str]]:
    """The newest whole checkpoint, and the settings in which its run differs from `run`."""
    sealed = [checkpoint for checkpoint in checkpoints_in(folder) if (checkpoint / SEAL).exists()]
    if not sealed:
        return None, []
    earlier = json.loads((sealed[-1] / SEAL).read_text())
    return sealed[-1], [name for name, value in run.items() if earlier.get(name) != value]


def last_checkpoint(folder: str | Path, run: dict[str, Any]) -> str | None:
    """The newest whole checkpoint in `folder`, provided that it is this run's."""
    checkpoint, changed = _last_sealed(folder, run)
    if changed:
        raise InputError(
            f"{checkpoint} is from a run with another {', '.join(changed)}. Repeat that run's command to continue it, "
            "choose another --output_dir, or add --overwrite_output_dir to start afresh"
        )
    return str(checkpoint) if checkpoint else None


def mark_finished(folder: str | Path) -> None:
    for checkpoint in checkpoints_in(folder):
        (checkpoint / _FINISHED).touch()


def remove_other_runs(folder: str | Path, run: dict[str, Any]) -> None:
    """Remove the checkpoints, unless they are those of this very run, stopped before its end."""
    checkpoint, changed = _last_sealed(folder, run)
    if checkpoint is None or changed or (checkpoint / _FINISHED).exists():
        remove_checkpoints(folder)


class Checkpoints(TrainerCallback):
    """Saves after each evaluation, so that the best weights are on disk, and whenever `save_minutes` have passed."""

    def __init__(self) -> None:
        self.last_saved = time.monotonic()

    def on_step_end(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        if args.save_strategy != "no" and state.global_step % _STEPS_BETWEEN_CLOCK_CHECKS == 0:
            (overdue,) = broadcast_object_list([time.monotonic() - self.last_saved > 60 * args.save_minutes])
            control.should_save |= overdue
        # The epoch's evaluation comes next. A run resumed from before it would skip it, and might choose other weights.
        if args.eval_strategy == "epoch" and (float(state.epoch or 0).is_integer() or control.should_training_stop):
            control.should_save = False

    def on_epoch_end(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        control.should_save |= args.eval_strategy == "epoch" and args.save_strategy != "no"

    def on_evaluate(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        control.should_save |= args.save_strategy != "no"

    def on_save(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        self.last_saved = time.monotonic()
