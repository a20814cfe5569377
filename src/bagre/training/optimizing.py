"""How the trainer takes a step."""

import logging
from functools import cached_property
from typing import Any

import torch
from transformers import Trainer

from ..backends.choice import live_backend
from ..modeling import BagModel, InputError
from .arguments import BagTrainingArguments
from .hooks import TrainingHooks

logger = logging.getLogger(__name__)


class OptimizingTrainer(Trainer):
    """The half of `BagTrainer` that computes the loss and updates the weights."""

    args: BagTrainingArguments
    model: BagModel
    hooks: TrainingHooks
    _embedding_gradient: torch.Tensor | None = None

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        """The stock optimiser, in which the layers above the encoder have a learning rate of their own."""
        if self.optimizer is not None:
            return self.optimizer
        optimizer = super().create_optimizer(model)
        self._report_frozen_layers()
        above_encoder = {*self.model.head.parameters(), *self.model.pair_encoder.parameters()}
        for group in list(optimizer.param_groups):
            moved = [parameter for parameter in group["params"] if parameter in above_encoder]
            group["params"] = [parameter for parameter in group["params"] if parameter not in above_encoder]
            optimizer.add_param_group(group | {"params": moved, "lr": self.args.head_learning_rate})
        return optimizer

    def create_scheduler(self, num_training_steps: int, optimizer: torch.optim.Optimizer | None = None) -> Any:
        """The stock scheduler, with a plain message for settings that do not fit it."""
        try:
            return super().create_scheduler(num_training_steps, optimizer)
        except (TypeError, ValueError) as error:
            raise InputError(f"--lr_scheduler_kwargs do not suit --lr_scheduler_type: {error}") from None

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        """The method's loss, on the fastest back end that the encoder allows."""
        if self.compute_loss_func is not None:
            raise InputError("compute_loss_func is not supported: a loss of your own is the `loss` of a new method")
        if "views" in inputs:
            warmup_steps = self.args.get_warmup_steps(self.state.max_steps)
            inputs["views"] |= self.hooks.schedule(self.state.global_step, warmup_steps)
        is_sparse = self._reuse_embedding_gradient()
        with self.accelerator.autocast():
            backend = live_backend(self.model.encoder, self.args.token_budget, self.args.compile_layers, is_sparse)
        output = model(**inputs, backend=backend)
        if output.loss is None:
            raise InputError('the data_collator must return "labels": call the processor with label2id')
        return (output.loss, output) if return_outputs else output.loss

    def training_step(self, *args: Any, **kwargs: Any) -> torch.Tensor:
        """The stock step, which stops the run once the loss is no number."""
        loss = super().training_step(*args, **kwargs)
        if not loss.isfinite():
            raise InputError(
                f"the loss became {loss.item()} at step {self.state.global_step + 1}, so training stopped: lower "
                "--learning_rate or --head_learning_rate, or try --dtype float32"
            )
        return loss

    def floating_point_ops(self, inputs: Any) -> int:
        """The stock estimate, without counting the parameters at each step."""
        tokens = inputs["input_ids"].numel() if "input_ids" in inputs else 0
        return 6 * tokens * self._encoder_size

    def _report_frozen_layers(self) -> None:
        """The layers above the encoder start out random, so a run that leaves them frozen learns little."""
        weights = {name: list(getattr(self.model, name).parameters()) for name in ("head", "pair_encoder")}
        with_weights = [name for name, own in weights.items() if own]
        for name in with_weights:
            if not any(weight.requires_grad for weight in weights[name]):
                logger.warning("The %s is frozen. To train it with PEFT, give modules_to_save=%s", name, with_weights)

    def _reuse_embedding_gradient(self) -> bool:
        """On one CPU, keep the largest gradient's memory from step to step. A step adds only its own words' rows."""
        weight = self.model.get_input_embeddings().weight
        if not (isinstance(weight, torch.nn.Parameter) and weight.requires_grad and weight.is_cpu):
            return False
        if self.args.world_size > 1:
            return False
        if self._embedding_gradient is None:
            self._embedding_gradient = torch.empty_like(weight)
        if weight.grad is None:
            weight.grad = self._embedding_gradient.zero_()
        return True

    @cached_property
    def _encoder_size(self) -> int:
        return self.model.encoder.num_parameters(exclude_embeddings=True)

    def _prepare_inputs(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return inputs  # the model plans its chunks on the CPU, and moves what it needs
