"""`fleetgen init`, and the command's first impressions."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from fleetgen.cli.main import main
from tests.support import FLEETGEN, ROOT, files_in


def test_a_new_repository_renders_clean(fleetgen, monkeypatch):
    assert fleetgen("init", "new").exit_code == 0
    monkeypatch.chdir("new")
    assert fleetgen("render").exit_code == 0
    assert fleetgen("lint").stdout == "policies/fleet.yaml: no findings\n"
    assert (
        Path("policies/fleet.yaml")
        .read_text()
        .startswith("# yaml-language-server: $schema=fleet.schema.json")
    )
    assert Path("policies/fleet.schema.json").read_text() == fleetgen("schema").stdout
    assert (
        Path(".github/workflows/fleet.yaml").read_text()
        == (ROOT / ".github/workflows/fleet.yaml").read_text()
    )


def test_init_overwrites_nothing(fleetgen):
    Path("Makefile").write_text("mine")
    Path(".gitignore").symlink_to("nowhere")
    result = fleetgen("init")
    assert "kept     Makefile" in result.stdout
    assert Path("Makefile").read_text() == "mine"
    assert not Path("nowhere").exists()
    assert "created" not in fleetgen("init").stdout


def test_a_failed_init_leaves_nothing_half_written_for_the_retry_to_keep(fleetgen):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    failed = subprocess.run(
        [*FLEETGEN, "init", "retried"],
        preexec_fn=small_disk,
        capture_output=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert (failed.returncode, b"cannot write" in failed.stderr) == (2, True)
    fleetgen("init", "retried")
    fleetgen("init", "clean")
    assert files_in("retried") == files_in("clean")


@pytest.mark.parametrize("command", main.commands)
def test_help_has_an_example(command, fleetgen):
    assert f"fleetgen {command}" in fleetgen(command, "--help").stdout.partition("Examples:")[2]


def test_version_and_completion(fleetgen):
    assert fleetgen("--version", prog_name="fleetgen").stdout.startswith("fleetgen 1.")
    assert "_FLEETGEN_COMPLETE=zsh_complete" in fleetgen("completion", "zsh").stdout
    words = {"_FLEETGEN_COMPLETE": "zsh_complete", "COMP_WORDS": "fleetgen ren", "COMP_CWORD": "1"}
    assert "render" in fleetgen(prog_name="fleetgen", env=words).stdout


def test_help_imports_no_heavy_library():
    program = "import sys, fleetgen.cli.main; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True
    ).stdout.split()
    assert "click" in loaded
    assert not {"pydantic", "jinja2", "jsonschema", "kubernetes", "ruamel"} & set(loaded)
