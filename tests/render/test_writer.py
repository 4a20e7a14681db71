"""The output is replaced all or nothing."""

import errno
import itertools
import os
import signal
from pathlib import Path

import pytest

from fleetgen.core.findings import Refusal, Unavailable
from fleetgen.core.ownership import marked
from fleetgen.core.signals import exit_on_signals
from fleetgen.render import writer
from fleetgen.render.writer.transaction import recover
from tests.support import files_in, policy

OLD = {f"c/values/{name}.yaml": marked(f"old: {name}\n", False) for name in ("a", "b", "gone/x")}
NEW = {f"c/values/{name}.yaml": marked(f"new: {name}\n", False) for name in ("a", "b", "added/y")}
STEPS = 14  # the changes to the disk that lead from one to the other


def write(files, folder):
    return writer.write(files, folder, Path("fleet.yaml"))


def on_disk(folder):
    return {path: text for path, text in files_in(folder).items() if path != "c/.fleetgen"}


def fail_at(step, monkeypatch, failure):
    """Make the `step`-th change to the disk fail."""
    steps = itertools.count()
    for method in ("replace", "write_bytes", "write_text"):
        original = getattr(Path, method)

        def failing(self, *arguments, real=original):
            return failure() if next(steps) == step else real(self, *arguments)

        monkeypatch.setattr(Path, method, failing)


def test_refuses_to_replace_a_file_that_it_did_not_write(tmp_path):
    write(OLD, tmp_path)
    (tmp_path / "c/values/b.yaml").write_text("mine: 1\n")
    with pytest.raises(Refusal, match="foreign-file"):
        write(NEW, tmp_path)
    assert on_disk(tmp_path) == OLD | {"c/values/b.yaml": "mine: 1\n"}


def test_follows_no_link_out_of_the_output(tmp_path):
    for name in ("out", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "out/c").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(Refusal, match="foreign-file"):
        write(NEW, tmp_path / "out")
    assert on_disk(tmp_path / "elsewhere") == {}


@pytest.mark.parametrize("step", range(STEPS))
def test_a_full_disk_at_any_step_leaves_the_old_output(step, tmp_path, monkeypatch):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    write(OLD, tmp_path)
    fail_at(step, monkeypatch, full)
    with pytest.raises(Unavailable, match="No space left"):
        write(NEW, tmp_path)
    assert on_disk(tmp_path) == OLD


@pytest.mark.parametrize("step", range(STEPS))
def test_after_a_kill_at_any_step_the_next_run_restores_the_old_output(step, tmp_path, monkeypatch):
    write(OLD, tmp_path)
    if (child := os.fork()) == 0:
        fail_at(step, monkeypatch, lambda: os._exit(9))
        write(NEW, tmp_path)
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    recover(tmp_path)
    assert on_disk(tmp_path) == OLD


@pytest.mark.parametrize("first", ["signal", "failure"])
def test_no_further_signal_cuts_the_roll_back_short(first, tmp_path):
    write(OLD, tmp_path)
    if (child := os.fork()) == 0:
        exit_on_signals()
        steps, replace = itertools.count(), Path.replace

        def interrupting(self, target):
            if (step := next(steps)) == 6 and first == "failure":
                raise OSError(errno.EIO, "I/O error")
            if step >= 6:
                signal.raise_signal(signal.SIGINT)
            return replace(self, target)

        Path.replace = interrupting
        try:
            write(NEW, tmp_path)
        except SystemExit as stop:
            os._exit(stop.code)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 130
    assert on_disk(tmp_path) == OLD


@pytest.mark.parametrize(
    "journal",
    [
        b"",
        b"\0\0\xff",
        b'{"paths": ["prod/READ',
        b"[]",
        b"[" * 100_000,
        b'{"paths": [1], "created": 1}',
        b'{"paths": ["prod/README.md"], "created": "1"}',
        b'{"paths": ["prod/values/\\u0000.yaml"], "created": 1}',
        b'{"paths": ["prod/values/../../../policies/fleet.yaml"], "created": 1}',
    ],
    ids=lambda journal: repr(journal[:30]),
)
def test_a_damaged_journal_is_reported_and_the_render_goes_on(journal, fleetgen, write_policy):
    write_policy(policy(runners={"ci": {}}))
    fleetgen("render")
    before = files_in(".")
    Path("rendered/.fleetgen-staging").mkdir()
    Path("rendered/prod/values/runners/ci.yaml").rename("rendered/.fleetgen-staging/0.old")
    Path("rendered/.fleetgen-staging/journal.json").write_bytes(journal)
    assert fleetgen("render", "--check").exit_code == 1
    result = fleetgen("render")
    assert (result.exit_code, "damaged journal" in result.stderr) == (0, True)
    assert files_in(".") == before
