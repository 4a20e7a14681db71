"""Users' text stays text."""

import json

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fleetgen.core.yaml_in import load
from fleetgen.core.yaml_out import dump, dump_inline
from tests.support import CPU, HEAD, build, errors, job, parsed, policy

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
    *["a \nb", "a\r\nb", "\ta", "a\u2028b", "\ufeffa", "é😀", "\x1b[0m", "a " * 200],
]
LABEL_TRAPS = ["on", "y", "NULL", "0X1F", "1.10", "012", "1e3", "1_000", "2026-01-02", ""]
UNPASSABLE = "".join(map(chr, [*range(0x7F, 0xA0), 0xFFFE, 0xFFFF]))
TEXT = st.one_of(
    st.sampled_from(TRAPS),
    st.text(st.characters(codec="utf-8", exclude_characters=UNPASSABLE)),
    st.text("ab \n:#-'\"|>"),
)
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
@given(TEXT | st.text(UNPASSABLE))
def test_any_string_survives_as_a_key_and_inline(text):
    assert yaml.safe_load(dump({text: [text]})) == {text: [text]}
    assert load(dump({text: [text]})) == [{text: [text]}]
    assert yaml.safe_load(f"key: {dump_inline(text)}") == {"key": text}


def test_a_description_cannot_break_the_readme():
    pools = {"cpu": CPU | {"description": "a | b\n# <script> [x](y) `z`"}}
    readme = build(policy(pools)).files["prod/README.md"]
    assert r"| `cpu` a \| b \# \<script\> \[x\](y) \`z\` | 2 |" in readme


@pytest.mark.parametrize(
    "text", ["👩\u200d💻", "\u0645\u200c\u062e", "a\u200fb", "🏴\U000e0067\U000e007f"]
)
def test_joiners_and_marks_survive_in_the_readme_and_overrides_do_not(text):
    readme = build(policy(cluster={"description": f"{text}\u202e!"})).files["prod/README.md"]
    assert f"\n{text} !\n" in readme


@pytest.mark.parametrize("character", ["\x7f", "\x85", "\x9f", "\uffff"], ids=ascii)
def test_what_helm_or_kustomize_cannot_pass_on_is_refused_only_where_they_must(character):
    keys = {"env": {"A": f"a{character}"}}
    for sections in ({"runners": {"ci": keys}}, {"workloads": job(kind="Deployment", **keys)}):
        text = policy(**sections)
        [finding] = [finding for finding in build(text).findings if finding.is_error]
        assert f"U+{ord(character):04X}" in finding.message
        assert text.splitlines()[finding.position.line - 1].strip().startswith("A:")
    runner = {"mode": "kubernetes", "job": keys, "description": character}
    assert build(policy(runners={"ci": runner}, workloads=job(**keys))).ok


@pytest.mark.parametrize(
    "keys",
    [
        lambda name: {"pod": {"spec": {"serviceAccountName": name}}},
        lambda name: {"group": name},
        lambda name: {"arc": {"controller": {"install": False, "serviceAccount": name}}},
        lambda name: {"values": {"proxy": {"https": {"credentialSecretRef": name}}}},
        lambda name: {"values": {"keyVault": {"azureKeyVault": {"tenantId": name}}}},
        lambda name: {"values": {"annotations": {f"0{name}": "a"}}},
    ],
)
def test_a_value_that_the_chart_would_retype_is_refused(keys):
    assert errors(build(policy(runners={"ci": keys("123")}))) == ["invalid-name"]
    assert build(policy(runners={"ci": keys("a123")})).ok


def test_what_is_not_retyped_or_comes_back_the_same_is_accepted():
    annotations = dict.fromkeys(["0", "1.5", "true"], "a")
    assert build(policy(runners={"ci": {"values": {"annotations": annotations}}})).ok
    assert build(policy(workloads=job(pod={"spec": {"serviceAccountName": "123"}}))).ok
    controller = {"arc": {"controller": {"values": {"fullnameOverride": "on"}}}}
    assert errors(build(policy(cluster=controller))) == ["invalid-name"]


@pytest.mark.parametrize("image", ["a b", "a:1 ", "a\tb", "a\nb", "a\xa0b", "a\u200b"], ids=ascii)
def test_an_image_with_a_space_is_refused(image):
    assert errors(build(policy(workloads=job(image=image)))) == ["invalid-pod"]
    assert errors(build(policy(runners={"ci": {"mode": "dind", "dind": {"image": image}}}))) == [
        "invalid-pod"
    ]
