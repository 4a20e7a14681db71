"""Installed outside the checkout, fleetgen has all that it needs."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, git

pytestmark = pytest.mark.e2e


def run(*command, cwd=None, **environment):
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_init_and_render(source, tmp_path):
    # A copy, so that building leaves nothing in the checkout, and uncommitted work is tested too.
    checkout, environment, work = tmp_path / "checkout", tmp_path / "environment", tmp_path / "work"
    for name in ("generator", "templates"):
        shutil.copytree(
            ROOT / name, checkout / name, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, checkout)
    run(sys.executable, "-m", "venv", environment)
    pip = (environment / "bin/python", "-m", "pip", "--quiet")
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, checkout)
        [requirement] = tmp_path.glob("*.whl")
    else:
        for command in (["init"], ["add", "."], ["commit", "--message=test"]):
            git(*command, cwd=checkout)
        requirement = f"git+{checkout.as_uri()}"
    run(*pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", requirement)
    shutil.rmtree(checkout)

    work.mkdir()
    path = f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}"
    run(
        "sh",
        "-c",
        "fleetgen init && fleetgen render && make check",
        cwd=work,
        PATH=path,
        MAKEFLAGS="",
    )
    assert (work / "rendered/main/values/runners/build.yaml").exists()
    assert str(requirement).rpartition("/")[2] in (work / "requirements.txt").read_text()
