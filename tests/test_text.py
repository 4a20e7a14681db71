"""Users' text stays text."""

import json

import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fleetgen.core.yaml_in import load
from fleetgen.core.yaml_out import dump, dump_inline
from tests.support import CPU, HEAD, build, parsed, policy

TRAPS = [
    *"on OFF yes No y n true null ~ = << 0X1F 0O17 0o17 089 1_000 1.10 012 1e3 .inf 1:30 2026-01-02".split(),
    *[
        "",
        " ",
        "a: b",
        "a #b",
        "- a",
        "*a",
        "&a",
        "!a",
        "%a",
        "@a",
        "`a`",
        "'",
        '"',
        "\\",
        "---",
        "...",
    ],
    *[
        "{{ 7 * 7 }}",
        "{% raw %}",
        "${HOME}",
        "${{ x }}",
        "$(A)",
        "a\nb",
        "a\nb\n",
        "a\n\n",
        "\na",
        " a\n b",
    ],
    *["a \nb", "a\r\nb", "\ta", "a\x85b", "a\u2028b", "\ufeffa", "é😀", "\x1b[0m", "a " * 200],
]
LABEL_TRAPS = ["on", "y", "NULL", "0X1F", "1.10", "012", "1e3", "1_000", "2026-01-02", ""]
TEXT = st.one_of(st.sampled_from(TRAPS), st.text(), st.text("ab \n:#-'\"|>"))
LABEL = st.sampled_from(LABEL_TRAPS) | st.from_regex(
    r"[0-9a-fnoxy]([0-9e._-]{0,5}[0-9a-z])?", fullmatch=True
)


def policy_with(texts, labels):
    """As JSON, so that the strings do not depend on any YAML writer."""
    runner = {
        "description": "\n".join(texts),
        "args": texts,
        "env": {f"V{i}": text for i, text in enumerate(texts)},
        "pod": {
            "metadata": {
                "labels": {f"l{i}": label for i, label in enumerate(labels)},
                "annotations": {f"a{i}": text for i, text in enumerate(texts)},
            }
        },
    }
    return json.dumps(yaml.safe_load(HEAD) | {"clusters": {"prod": {}}, "runners": {"ci": runner}})


def assert_intact(template, texts, labels):
    container = template["spec"]["containers"][0]
    assert container["args"] == texts
    assert [variable["value"] for variable in container["env"]] == texts
    assert template["metadata"]["annotations"] == {f"a{i}": text for i, text in enumerate(texts)}
    assert template["metadata"]["labels"] == {f"l{i}": label for i, label in enumerate(labels)}


@settings(max_examples=200)
@given(st.lists(TEXT, min_size=1, max_size=6), st.lists(LABEL, min_size=1, max_size=3))
@example(TRAPS, LABEL_TRAPS)
def test_any_string_comes_back_through_a_yaml_1_1_reader(texts, labels):
    values = parsed(build(policy_with(texts, labels)))["prod/values/runners/ci.yaml"]
    assert_intact(values["template"], texts, labels)


@settings(max_examples=300)
@given(TEXT)
def test_any_string_survives_as_a_key_and_inline(text):
    assert yaml.safe_load(dump({text: [text]})) == {text: [text]}
    assert load(dump({text: [text]})) == [{text: [text]}]
    assert yaml.safe_load(f"key: {dump_inline(text)}") == {"key": text}


def test_a_description_cannot_break_the_readme():
    pools = {"cpu": CPU | {"description": "a | b\n# <script> [x](y) `z`"}}
    readme = build(policy(pools)).files["prod/README.md"]
    assert r"| `cpu` a \| b \# \<script\> \[x\](y) \`z\` | 2 |" in readme
