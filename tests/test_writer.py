"""All or nothing, and only fleetgen's own files."""

import errno
import itertools
import os
from pathlib import Path

import pytest

from fleetgen import writer
from fleetgen.core.findings import Refusal, Unavailable
from fleetgen.core.ownership import marked
from tests.support import policy

OLD = {f"c/values/{name}.yaml": marked(f"old: {name}\n", False) for name in ("a", "b", "gone/x")}
NEW = {f"c/values/{name}.yaml": marked(f"new: {name}\n", False) for name in ("a", "b", "added/y")}


def on_disk(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_text() for p in folder.rglob("*") if p.is_file()
    }


def fail_at(step, monkeypatch, failure):
    """Make the `step`-th change to the disk fail."""
    steps = itertools.count()
    for method in ("replace", "write_bytes", "write_text"):
        original = getattr(Path, method)

        def failing(self, *arguments, real=original):
            return failure() if next(steps) == step else real(self, *arguments)

        monkeypatch.setattr(Path, method, failing)


def test_prunes_only_its_own_files(tmp_path):
    writer.write(OLD, tmp_path)
    others = {"c/values/mine.yaml": "mine: 1\n", "backup/a.yaml": OLD["c/values/a.yaml"]}
    (tmp_path / "backup").mkdir()
    for path, text in others.items():
        (tmp_path / path).write_text(text)
    writer.write(NEW, tmp_path)
    assert on_disk(tmp_path) == NEW | others
    assert not (tmp_path / "c/values/gone").exists()


def test_refuses_to_replace_a_file_that_it_did_not_write(tmp_path):
    writer.write(OLD, tmp_path)
    (tmp_path / "c/values/b.yaml").write_text("mine: 1\n")
    with pytest.raises(Refusal, match="foreign-file"):
        writer.write(NEW, tmp_path)
    assert on_disk(tmp_path) == OLD | {"c/values/b.yaml": "mine: 1\n"}


def test_follows_no_link_out_of_the_output(tmp_path):
    for name in ("out", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "out/c").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(Refusal, match="foreign-file"):
        writer.write(NEW, tmp_path / "out")
    assert on_disk(tmp_path / "elsewhere") == {}


@pytest.mark.parametrize("step", range(11))
def test_a_full_disk_at_any_step_leaves_the_old_output(step, tmp_path, monkeypatch):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    writer.write(OLD, tmp_path)
    fail_at(step, monkeypatch, full)
    with pytest.raises(Unavailable, match="No space left"):
        writer.write(NEW, tmp_path)
    assert on_disk(tmp_path) == OLD


@pytest.mark.parametrize("step", range(11))
def test_after_a_kill_at_any_step_the_next_run_restores_the_old_output(step, tmp_path, monkeypatch):
    writer.write(OLD, tmp_path)
    if (child := os.fork()) == 0:
        fail_at(step, monkeypatch, lambda: os._exit(9))
        writer.write(NEW, tmp_path)
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    writer.recover(tmp_path)
    assert on_disk(tmp_path) == OLD


def test_check_names_stale_missing_and_orphaned_files_and_writes_nothing(
    fleetgen, write_policy, tmp_path
):
    write_policy(policy(runners={"a": {"max": 1}, "b": {}}))
    assert fleetgen("render", "--check").exit_code == 1
    assert not (tmp_path / "rendered").exists()
    fleetgen("render")
    assert fleetgen("render", "--check").exit_code == 0
    before = on_disk(tmp_path / "rendered")
    write_policy(policy(runners={"a": {"max": 2}, "c": {}}))
    result = fleetgen("render", "--check")
    assert result.exit_code == 1
    for word, name in (("stale", "a"), ("orphaned", "b"), ("missing", "c")):
        assert f"{word:<8} rendered/prod/values/runners/{name}.yaml" in result.stdout
    assert on_disk(tmp_path / "rendered") == before
