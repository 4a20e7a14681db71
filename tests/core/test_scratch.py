"""Temporary folders outlive neither their run nor, after a kill, the next one."""

import os
import tempfile

from fleetgen.core.scratch import scratch_folder


def test_only_the_folder_of_a_killed_run_is_cleared(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (mine := tmp_path / "fleetgen-checkout").mkdir()
    with scratch_folder() as in_use:
        if (child := os.fork()) == 0:
            with scratch_folder():
                os._exit(9)
        os.waitpid(child, 0)
        assert len(list(tmp_path.iterdir())) == 3
        with scratch_folder() as new:
            assert set(tmp_path.iterdir()) == {mine, in_use, new}
    assert list(tmp_path.iterdir()) == [mine]
