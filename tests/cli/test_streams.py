"""Odd terminals give no traceback. Each case is a process of its own, with real streams."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support import FLEETGEN, git, policy

needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


def run(arguments, **environment):
    command = ["sh", "-c", f'"$@" {arguments}', "sh", *FLEETGEN]
    done = subprocess.run(command, capture_output=True, env=os.environ | environment)
    assert b"Traceback" not in done.stderr
    assert b"Exception ignored" not in done.stderr
    return done


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("lint >&-", 0),
        ("lint -f missing 2>&-", 2),
        ("render >&- 2>&-", 0),
        ("drift - <&-", 2),
        ("lint --format json >&-", 2),
        ("import values.yaml >&-", 2),
        pytest.param("lint >/dev/full", 2, marks=needs_full_device),
        pytest.param("--help >/dev/full", 2, marks=needs_full_device),
        pytest.param("lint -f missing 2>/dev/full", 2, marks=needs_full_device),
    ],
)
def test_closed_and_full_streams(arguments, code, fleetgen, write_policy):
    write_policy(policy(runners={"ci": {}}))
    Path("values.yaml").write_text("maxRunners: 1")
    assert run(arguments).returncode == code


def test_latin_1_gets_escapes_in_messages_and_utf_8_in_documents(fleetgen, write_policy):
    write_policy(policy(runners={"ci": {"env": {"A": "a"}}}))
    fleetgen("render")
    for command in (["init"], ["add", "."], ["commit", "--message=before"]):
        git(*command)
    write_policy(policy(runners={"ci": {"env": {"A": "é日"}}}))
    assert b"\xe9\\u65e5" in run("diff HEAD", PYTHONIOENCODING="latin-1").stdout
    assert "é日" in run("diff HEAD --format markdown", PYTHONIOENCODING="latin-1").stdout.decode()
    write_policy(policy(runners={"ci": {"日": 1}}))
    assert b'unknown key "\\u65e5"' in run("lint", PYTHONIOENCODING="latin-1").stdout
