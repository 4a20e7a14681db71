"""Paths of keys, as a role's `at` and the API server's errors write them."""

import pytest

from fleetgen.core.data import parse_path


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("", ()),
        (".spec.template", ("spec", "template")),
        ("spec.groups[0].template", ("spec", "groups", 0, "template")),
        ("spec.groups.0.template", ("spec", "groups", 0, "template")),
        ("rows[1][2]", ("rows", 1, 2)),
        ("limits[nvidia.com/gpu]", ("limits", "nvidia.com/gpu")),
    ],
)
def test_a_path_is_split_into_keys_and_indexes(text, path):
    assert parse_path(text) == path
