"""A compiled template is used only for the text and the options that it was compiled from."""

import sys

import pytest
from jinja2 import Environment, FileSystemLoader

from fleetgen.outputs.compiled import CompiledTemplates


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    (tmp_path / "t").write_text("{% if true %}\na{% endif %}")
    return tmp_path


def fill(folder, options="", **settings):
    cache = CompiledTemplates(folder, options)
    environment = Environment(loader=FileSystemLoader(folder), bytecode_cache=cache, **settings)
    return environment.get_template("t").render()


def test_it_is_kept_until_the_text_or_the_options_change(folder):
    assert fill(folder) == fill(folder, trim_blocks=True) == "\na"
    assert fill(folder, "other", trim_blocks=True) == "a"
    (folder / "t").write_text("b")
    assert fill(folder, "other") == "b"


def test_a_file_that_was_cut_short_is_replaced(folder):
    fill(folder)
    [file] = (folder / "__pycache__").iterdir()
    whole = file.read_bytes()
    for length in range(0, len(whole), 7):
        file.write_bytes(whole[:length])
        assert fill(folder) == "\na"


def test_it_works_where_it_cannot_write(folder):
    (folder / "__pycache__").touch()
    assert fill(folder) == "\na"


def test_it_writes_nothing_where_python_would_not(folder, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    fill(folder)
    assert not (folder / "__pycache__").exists()
