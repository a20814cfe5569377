"""How a process uses the machine."""

import multiprocessing
import os
from datetime import timedelta

import psutil
import torch
from accelerate import PartialState
from accelerate.utils import parse_flag_from_env

_LONGEST_WAIT = timedelta(hours=24)  # the first process groups and tokenises a whole corpus while the others wait
_BAGS_PER_PROCESS, _MAX_PROCESSES = 50_000, 8


def runs_on_cpu() -> bool:
    """There is no accelerator, or the launcher was told to leave it alone."""
    return parse_flag_from_env("ACCELERATE_USE_CPU") or not torch.accelerator.is_available()


def process_state(cpu: bool = False) -> PartialState:
    """This process's device and rank, alone or under `accelerate launch`."""
    return PartialState(cpu=cpu or runs_on_cpu(), timeout=_LONGEST_WAIT)


def loader_workers(device: torch.device) -> int:
    """A GPU should not wait for its next batch. On a CPU, workers would only take cores from the model."""
    return 2 if device.type == "cuda" else 0


def tokenising_processes(bags: int) -> int | None:
    """Several only where they are forked. Spawned ones would run a user's script again, unless it guards its main."""
    forks = multiprocessing.get_all_start_methods()[0] == "fork" and not multiprocessing.current_process().daemon
    count = min(bags // _BAGS_PER_PROCESS, torch.get_num_threads(), _MAX_PROCESSES)
    return count if forks and count > 1 else None


def use_all_cores() -> None:
    """`accelerate launch` leaves each process one thread, as suits GPUs. On CPUs, undo that unless it was asked for."""
    if "ACCELERATE_DYNAMO_BACKEND" not in os.environ or torch.get_num_threads() > 1 or not runs_on_cpu():
        return
    process = psutil.Process()
    launcher = process.parent()
    if launcher is None or "OMP_NUM_THREADS" in launcher.environ() or "threads" in " ".join(launcher.cmdline()):
        return
    allowed = len(process.cpu_affinity() or ()) if hasattr(process, "cpu_affinity") else os.cpu_count()
    cores = min(psutil.cpu_count(logical=False) or 1, allowed or 1)
    torch.set_num_threads(max(cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1))
