"""Every good case, file by file. `make snapshots` rewrites them."""

import pytest

from fleetgen import compile_policy
from tests.support import GOOD, as_file

FILES = {
    f"{case.stem}--{path.replace('/', '--')}": text
    for case in GOOD
    for path, text in compile_policy(case).files.items()
}


@pytest.mark.parametrize("name", FILES, ids=lambda name: name.rpartition(".")[0])
def test_rendered(name, snapshot):
    assert FILES[name] == as_file(snapshot, name.rpartition(".")[2])
