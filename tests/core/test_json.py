"""JSON is read as JSON, with the positions that the YAML reader would give."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleetgen.core import yaml_in
from fleetgen.core.findings import Refusal
from fleetgen.core.yaml_in import load, read_documents
from fleetgen.kube import objects as dump

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-999, 999) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
)
NODE = {"kind": "Node", "status": {"images": [{"names": ["a"]}], "allocatable": {"cpu": "1"}}}


@pytest.fixture
def without_yaml(monkeypatch):
    monkeypatch.delattr(yaml_in, "_read_yaml")


def positions(node):
    yield node.position
    for child in (*node.entries.values(), *node.items):
        yield from positions(child)


@given(VALUES, st.sampled_from([None, 2, "\t"]), st.booleans())
def test_any_json_reads_as_python_reads_it(value, indent, escaped):
    assert load(json.dumps({"a": value}, indent=indent, ensure_ascii=escaped)) == [{"a": value}]


def test_positions_are_those_of_the_yaml_reader():
    text = json.dumps(
        {"a": [1, {"é": None, "c": [[], {}]}], "d": "e"}, indent=2, ensure_ascii=False
    )
    [as_json], [as_yaml] = read_documents(text, "f"), read_documents(f"{text} # not JSON", "f")
    assert list(positions(as_json)) == list(positions(as_yaml))


def test_escapes_and_several_dumps_need_no_yaml_parser(without_yaml):
    assert load('{"a": "\\ud83d\\ude00\x7f"}{"b": 1}\n{"c": 2}') == [
        {"a": "😀\x7f"},
        {"b": 1},
        {"c": 2},
    ]


def test_a_dump_that_is_cut_anywhere_says_so(without_yaml):
    text = json.dumps({"items": [NODE, {"a": "}\u00e9", "b": [True, -1]}]}, indent=2)
    for length in range(6, len(text)):
        with pytest.raises(Refusal, match="cut short"):
            read_documents(text[:length], "f", unread={("items", "status", "images")})


@pytest.mark.parametrize("text", ['{"a": b}', '{"a": "b",}', '{"a": "b"} # c', '{"a": "b"}\n---\n'])
def test_yaml_that_starts_like_json_is_still_read(text):
    assert load(text) == [{"a": "b"}]


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ('{"a": 1, "a": 2}', "duplicate-key"),
        ('{"a": "\\ud83d"}', "invalid-yaml"),
        ('{"a": ' + "[" * 100_000, "limit-exceeded"),
        ('{"skipped": ' + "[" * 100_000, "limit-exceeded"),
    ],
    ids=lambda part: part[:16],
)
def test_refusals(text, rule):
    with pytest.raises(Refusal, match=rule):
        read_documents(text, "f", unread={("skipped",)})


@pytest.mark.parametrize("prefix", ["", "--- "])
def test_a_dump_may_be_larger_than_a_policy_and_its_bulk_is_not_kept(prefix, tmp_path, monkeypatch):
    monkeypatch.setattr(yaml_in, "MAX_BYTES", 10)
    (path := tmp_path / "nodes").write_text(prefix + json.dumps({"items": [NODE], "kind": "List"}))
    [node] = dump.read_input(str(path))
    assert node.plain() == {"kind": "Node", "status": {"allocatable": {"cpu": "1"}}}


def test_large_yaml_that_is_cut_short_is_not_parsed_twice(monkeypatch):
    monkeypatch.delattr(yaml_in, "_slow_events")
    with pytest.raises(Refusal, match="f:2:"):
        read_documents(f'a: {"x" * 2**20}\nb: "cut', "f")
