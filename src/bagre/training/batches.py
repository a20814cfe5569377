"""Training batches. Each is a function of the seed, the epoch and the step alone, which makes resuming exact."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import datasets
import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset, Sampler

from ..modeling import BagProcessor
from .arguments import BagTrainingArguments

Draw = tuple[np.ndarray, list[int]]  # a step's bags, and the seed of what is sampled from them
Views = Callable[[list[dict[str, Any]], dict[str, Any], np.random.Generator], dict[str, Any]]


class StepSampler(Sampler[Draw]):
    """This process's share of each step. All processes take the same number of steps."""

    def __init__(self, bags: int, batch_size: int, seed: int, rank: int = 0, world: int = 1) -> None:
        self.bags, self.step_size, self.seed, self.rank, self.world = bags, batch_size * world, seed, rank, world
        self.epoch = self.first_step = 0

    def __len__(self) -> int:
        return math.ceil(self.bags / self.step_size)

    def __iter__(self) -> Iterator[Draw]:
        order = np.random.default_rng([self.seed, self.epoch]).permutation(self.bags)
        order = np.resize(order, math.ceil(self.bags / self.world) * self.world)
        for step in range(self.first_step, len(self)):
            bags = order[step * self.step_size : (step + 1) * self.step_size]
            yield bags[self.rank :: self.world], [self.seed, self.epoch, step, self.rank]


class TrainingBatches(Dataset):
    """Turns a draw into the model's inputs, with a fresh sample of each large bag."""

    def __init__(
        self,
        bags: datasets.Dataset,
        processor: BagProcessor,
        label2id: dict[str, int],
        max_bag_size: int,
        views: Views | None = None,
    ) -> None:
        self.bags, self.processor, self.label2id, self.views = bags.with_format("arrow"), processor, label2id, views
        # A passage's sentences have at least six tokens and a separator.
        self.max_bag_size = processor.max_length // 7 + 1 if processor.passages else max_bag_size

    def __len__(self) -> int:
        return len(self.bags)

    def __getitem__(self, draw: Draw) -> dict[str, Any]:
        indices, seed = draw
        random = np.random.default_rng(seed)
        bags = self.bags[indices].to_pylist()
        for bag in bags:
            size = len(bag["input_ids"])
            if size > self.max_bag_size or (self.processor.passages and size > 1):
                rows = random.permutation(size)[: self.max_bag_size]
                bag.update({name: [bag[name][row] for row in rows] for name in ("sentences", "input_ids")})
        inputs = dict(self.processor.collate(bags, self.label2id, first_passage_only=True))
        if self.views:
            inputs["views"] = self.views(bags, inputs, random)
        return inputs


class TrainingLoader(DataLoader):
    sampler: StepSampler

    def __init__(self, batches: TrainingBatches, args: BagTrainingArguments, first_step: int = 0) -> None:
        seed = args.seed if args.data_seed is None else args.data_seed
        sampler = StepSampler(len(batches), args.per_device_train_batch_size, seed, args.process_index, args.world_size)
        sampler.first_step = first_step
        super().__init__(
            batches,
            batch_size=None,
            sampler=sampler,
            num_workers=args.dataloader_num_workers or 0,
            prefetch_factor=args.dataloader_prefetch_factor,
            generator=torch.Generator(),  # or each epoch would draw from the generator that dropout uses
        )

    def set_epoch(self, epoch: int) -> None:
        self.sampler.epoch = epoch
