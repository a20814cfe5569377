"""Measuring and saving a running average of the weights, in place of the weights that the optimiser moves.

Steps of a few windows are noisy, and the average cancels that noise.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import Trainer, TrainerCallback, TrainerControl, TrainerState

_LIVE_WEIGHTS = "live_weights.safetensors"  # in a checkpoint, whose model is the average
_RECENCY = 4  # step t of the run counts about in proportion to t ** (_RECENCY − 1)
_UPDATES = 500  # of the average, over a whole run


class WeightAverage(TrainerCallback):
    """The polynomial-decay average (Shamir and Zhang 2013) of a model's trained weights."""

    def __init__(self, model: nn.Module) -> None:
        self.weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
        # The average or, while the model holds that, the live weights.
        self.others: dict[str, Tensor] = {name: weight.detach().clone() for name, weight in self.weights.items()}

    @torch.no_grad()
    def on_step_end(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        """Move the average towards the live weights."""
        interval = max(state.max_steps // _UPDATES, 1)
        if state.global_step % interval:
            return
        share = min(_RECENCY * interval / state.global_step, 1.0)
        for name, weight in self.weights.items():
            self.others[name].lerp_(weight, share)

    @torch.no_grad()
    def swap(self) -> None:
        """Exchange the model's weights and the others."""
        for name, weight in self.weights.items():
            held = weight.detach().clone()
            weight.copy_(self.others[name])
            self.others[name] = held

    @contextmanager
    def applied(self) -> Iterator[None]:
        """A block in which the model has the averaged weights."""
        self.swap()
        try:
            yield
        finally:
            self.swap()


class AveragingTrainer(Trainer):
    """A trainer whose evaluations, checkpoints and final model all have the averaged weights."""

    _average: WeightAverage
    _has_loaded_best = False

    def train(self, *args: Any, **kwargs: Any) -> Any:
        """Train, and end with the best average or else with the last."""
        self._average = WeightAverage(self.model)  # type: ignore[arg-type]
        self._has_loaded_best = False
        self.add_callback(self._average)
        try:
            output = super().train(*args, **kwargs)
        finally:
            self.remove_callback(self._average)
        if not self._has_loaded_best:
            self._average.swap()
        return output

    def _maybe_log_save_evaluate(self, *args: Any, **kwargs: Any) -> None:
        if not (self.control.should_evaluate or self.control.should_save):
            super()._maybe_log_save_evaluate(*args, **kwargs)
            return
        with self._average.applied():
            super()._maybe_log_save_evaluate(*args, **kwargs)

    def _save_optimizer_and_scheduler(self, output_dir: str) -> None:
        super()._save_optimizer_and_scheduler(output_dir)
        if self.args.should_save:
            save_file(self._average.others, Path(output_dir, _LIVE_WEIGHTS))

    def _load_optimizer_and_scheduler(self, checkpoint: str | None) -> None:
        super()._load_optimizer_and_scheduler(checkpoint)
        if checkpoint is None:
            return
        self._average.others = load_file(Path(checkpoint, _LIVE_WEIGHTS))
        self._average.swap()

    def _load_best_model(self) -> None:
        super()._load_best_model()
        self._has_loaded_best = True
