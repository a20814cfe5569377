"""A full disk or a kill while saving leaves what was there, and the same command continues."""

import signal
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel

FULL_DISK = """
import resource, bagre.cli, bagre.training.saving as saving
seal = saving.seal
def seal_and_fill(*arguments):
    seal(*arguments)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
saving.seal = seal_and_fill
bagre.cli.main()
"""
KILL_BEFORE_THE_SECOND_SEAL = """
import os, signal, bagre.cli, bagre.training.saving as saving
seal = saving.seal
saving.seal = lambda folder, run: seal(folder, run) if folder.name[-1] == "2" else os.kill(os.getpid(), signal.SIGKILL)
bagre.cli.main()
"""


@pytest.mark.parametrize(
    ("script", "status"), [(FULL_DISK, 1), (KILL_BEFORE_THE_SECOND_SEAL, -signal.SIGKILL)], ids=["disk", "kill"]
)
def test_the_last_checkpoint_survives(run, encoder, tmp_path, script, status):
    command = ["train", "--model_name_or_path", encoder(), "--max_steps", "6", "--save_steps", "2"]
    command += ["--save_total_limit", "1", "--dtype", "float32", "--output_dir"]
    stopped = subprocess.run([sys.executable, "-c", script, *command, tmp_path / "a"], capture_output=True, text=True)
    assert stopped.returncode == status and "Traceback" not in stopped.stderr
    assert status < 0 or "If the disk is full" in stopped.stderr
    run(*command, tmp_path / "a")
    assert f"Continuing from {tmp_path / 'a' / 'checkpoint-2'}" in run.stderr
    run(*command, tmp_path / "b")
    torch.testing.assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in "ab"))


def test_pickled_weights_are_not_read(run, encoder, tmp_path):
    model = AutoModel.from_pretrained(encoder())
    model.config.save_pretrained(tmp_path)
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    assert "model.safetensors" in run.error("train", "--model_name_or_path", tmp_path, "--output_dir", tmp_path / "out")
