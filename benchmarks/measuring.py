"""Running each measurement in a process of its own, for its peak memory and a fresh allocator."""

import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


@dataclass
class Measurement:
    value: Any
    gigabytes: float  # peak resident memory or, for work on a GPU in this harness, the card's


def clock() -> float:
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def seconds(work: Callable[[], Any]) -> float:
    start = clock()
    work()
    return clock() - start


def peak_gigabytes(process: int | str = "self") -> float:
    """Linux's high-water mark of resident memory."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 / 1e9


def _call(function: Callable[..., Any], *arguments: Any) -> Measurement:
    value = function(*arguments)
    on_card = torch.cuda.max_memory_allocated() / 1e9 if torch.cuda.is_initialized() else 0
    return Measurement(value, on_card or peak_gigabytes())


def isolated(function: Callable[..., Any], *arguments: Any) -> Measurement:
    context = multiprocessing.get_context("forkserver" if DEVICE.type == "cpu" else "spawn")  # CUDA cannot be forked
    multiprocessing.set_forkserver_preload(["bagre.training", "evaluate"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(_call, function, *arguments).result()


def python_command(*arguments: Any) -> list[str]:
    return [sys.executable, *map(str, arguments)]


def timed_command(*arguments: Any) -> Measurement:
    """A whole Python command's seconds, start-up included."""
    start = time.perf_counter()
    process = subprocess.Popen(python_command(*arguments), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    assert process.stderr
    messages = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(messages)
    return Measurement(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9)


@contextmanager
def running(*arguments: Any) -> Iterator[subprocess.Popen]:
    """A Python command whose log can be read as it runs, and that is stopped afterwards."""
    with subprocess.Popen(python_command(*arguments), stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def ceilings() -> dict[str, float]:
    """GFLOP/s of one large matrix product, at its best in ten tries."""
    rows = 2048 if DEVICE.type == "cpu" else 65_536
    left, right = torch.randn(rows, 768, device=DEVICE), torch.randn(3072, 768, device=DEVICE)
    rates = {}
    for dtype, product in ((torch.float32, torch.mm), (torch.bfloat16, torch.mm), (torch.int8, torch._int_mm)):
        a, b = left.to(dtype), right.to(dtype).T
        best = min(seconds(lambda: product(a, b)) for _ in range(10))  # noqa: B023
        rates[str(dtype).removeprefix("torch.")] = 2 * rows * 768 * 3072 / best / 1e9
    return rates
