"""The package as users install it, run outside the checkout. Its dependencies are this environment's."""

import os
import shutil
import subprocess
import zipfile

import pytest
from conftest import ROOT, python

PIP_OPTIONS = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]


@pytest.fixture
def source(tmp_path):
    """A copy as a checkout on Windows would be: without the symbolic links."""
    skipped = shutil.ignore_patterns(".*", "out*", "build", "*.egg-info", "__pycache__", "tests")
    folder = shutil.copytree(ROOT, tmp_path / "source", symlinks=True, ignore=skipped)
    for link in filter(os.path.islink, list((folder / "src" / "bagre").iterdir())):
        link.unlink()
    return folder


def assert_trains(requirement, encoder, folder):
    python("-m", "pip", "install", *PIP_OPTIONS, "--target", folder / "site", requirement)
    script = "import bagre.cli, bagre.modeling as m; assert 'site' in m.__file__.split('/'); bagre.cli.main()"
    flags = ["--model_name_or_path", encoder(), "--max_steps", "2"]
    python("-c", script, "train", *flags, cwd=folder, env=os.environ | {"PYTHONPATH": str(folder / "site")})
    assert (folder / "out" / "model.safetensors").exists() and (folder / "site" / "bin" / "bagre").exists()


def test_from_the_wheel(source, encoder, tmp_path):
    python("-m", "pip", "wheel", *PIP_OPTIONS, "--wheel-dir", tmp_path, source)
    (wheel,) = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0] for name in names if "dist-info" not in name} == {"bagre"}
    modules = [path for top in ("src", "modeling", "data_scripts", "metrics") for path in (source / top).rglob("*.py")]
    assert sum(name.endswith(".py") for name in names) == len(modules)
    assert_trains(wheel, encoder, tmp_path)


def test_from_a_git_url(source, encoder, tmp_path):
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.com commit -m test"):
        subprocess.run(["git", *command.split()], cwd=source, check=True, capture_output=True)
    assert_trains(f"git+{source.as_uri()}", encoder, tmp_path)
