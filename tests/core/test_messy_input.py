"""Files as people save them give the same output, or a message that names the cause."""

import json
import time

import pytest
import yaml

from fleetgen import compile_policy
from fleetgen.core import yaml_in
from tests.support import HEAD, build, errors, policy

CLEAN = (
    HEAD
    + """\
clusters:
  prod:
    provider: gke
    kubernetes: "1.30"
    pools:
      cpu: {nodes: 2, cpu: 16, memory: 64Gi}
      gpu: {nodes: 2, cpu: 16, memory: 64Gi, gpus: {type: l4, count: 2}, taints: ["a:NoSchedule"]}
runners:
  ci:
    description: Café
    max: 4
    mode: dind
    borrowGpuNodes: true
    image: ghcr.io/a:1
    args: ["ghcr.io/b:1", "1.10", "012", "="]
    env: {FLAG: "no"}
    pod: {spec: {hostNetwork: false, terminationGracePeriodSeconds: 60}}
"""
)


def edited(*pairs):
    text = CLEAN
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


SAME = {
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "powershell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-without-bom": CLEAN.encode("utf-16-be"),
    "markers": f"---\n{CLEAN}...\n---\n",
    "two-documents": edited("runners:", "---\nrunners:"),
    "json": json.dumps(yaml.safe_load(CLEAN)),
    "json-with-tabs": json.dumps(yaml.safe_load(CLEAN), indent="\t"),
    "tab-after-colon": edited("max: 4", "max:\t4\t# four"),
    "anchors": edited(
        "cpu: {", "cpu: &size {", "gpu: {nodes: 2, cpu: 16, memory: 64Gi,", "gpu: {<<: *size,"
    ),
    "quoted-numbers": edited("max: 4", 'max: "4"', "nodes: 2", "nodes: '2'", ": 60", ': "60"'),
    "yes-and-no": edited(
        "Nodes: true", "Nodes: Yes", "Network: false", "Network: no", '"no"', "no"
    ),
    "unquoted": edited(
        '"1.30"', "1.30", '["ghcr.io/b:1", "1.10", "012", "="]', "[ghcr.io/b:1, 1.10, 012, =]"
    ),
    "empty-sections": edited(
        "runners:", "profiles:\nworkloads: []\nscenarios: {}\ninclude:\nworkflows:\nrunners:"
    ),
    "empty-keys": edited(
        "    max: 4\n", "    max: 4\n    gpu:\n    values:\n    extends:\n    overrides:\n"
    ),
    "letter-case": edited(
        "gke", "GKE", "l4", "NVIDIA-l4", "dind", "DinD", "NoSchedule", "noschedule"
    ),
}


@pytest.mark.parametrize("name", SAME)
def test_same_output(name):
    result = build(SAME[name])
    assert errors(result) == []
    assert result.files == build(CLEAN).files


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 12))
DEEP_ALIASES = "a0: &a0 x\n" + "".join(f"a{i}: &a{i} [*a{i - 1}]\n" for i in range(1, 2000))
LONG = "x" * 10_000
REFUSED = {
    "tabs": (edited("    max: 4", "\tmax: 4"), 14, "tab"),
    "no-break-spaces": (edited("    max: 4", "\xa0\xa0\xa0\xa0max: 4"), 14, "no-break spaces"),
    "latin-1": (CLEAN.encode("latin-1"), 13, "not valid UTF-8"),
    "control-character": (edited("Café", "a\x1bb"), 13, "U+001B"),
    "unknown-alias": (edited("max: 4", "max: *most"), 14, "*most"),
    "own-alias": (edited("max: 4", "max: &a [*a]"), 14, "*a"),
    "tag": (edited("max: 4", "max: !Ref most"), 14, "!Ref"),
    "template": (edited("max: 4", "max: {{ most }}"), 14, "a key must be text"),
    "empty": ("# nothing\n", 1, "empty"),
    "newer-format": (edited("/v1", "/v2"), 1, "fleetgen/v2"),
    "nesting": ("a: " + "[" * 100_000, 1, "64 levels"),
    "nesting-through-aliases": (DEEP_ALIASES, 65, "64 levels"),
    "alias-expansion": (LAUGHS, 8, "aliases expand"),
    "aliased-empty-lists": (LAUGHS.replace("[x, x]", "[[], []]"), 8, "5,000,000 values"),
    "aliased-long-value": (f"a: &a {LONG}\nb: [{'*a, ' * 4000}]", 2, "32 MiB"),
    "aliased-wide-characters": (f"a: &a {'😀' * 10_000}\nb: [{'*a, ' * 1000}]", 2, "32 MiB"),
    "alias-as-a-key": (f"a: &a {LONG}\nb: [{'{*a : 1}, ' * 4000}]", 2, "32 MiB"),
    "merged-long-key": (f"a: &a {{? {LONG} : 1}}\nb: [{'{<<: *a}, ' * 4000}]", 2, "32 MiB"),
    "aliased-aliases": (f"a: &a {LONG}\nb: &b [{'*a, ' * 70}]\nc: [{'*b, ' * 70}]", 3, "32 MiB"),
    "aliased-lines-far-indented": (
        'a: &a "' + "x\\n" * 5000 + '"\nb: ' + "[" * 60 + "*a, " * 100 + "]" * 60,
        2,
        "32 MiB",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_the_message_names_the_cause_and_comes_quickly(name):
    text, line, cause = REFUSED[name]
    start = time.process_time()
    [finding] = [finding for finding in build(text).findings if finding.is_error]
    assert (cause in finding.message, finding.position.line) == (True, line), finding
    assert time.process_time() - start < 5


def test_a_long_value_may_be_aliased_a_thousand_times():
    assert errors(build(f"{CLEAN}x-a: &a {LONG}\nx-b: [{'*a, ' * 1000}]")) == []


def test_size_limit(monkeypatch):
    monkeypatch.setattr(yaml_in, "MAX_BYTES", 100)
    assert errors(build(CLEAN)) == ["limit-exceeded"]


def test_include_depth_limit(write_policy):
    for index in range(20):
        write_policy(f"include: [{index + 1}.yaml]", f"{index}.yaml")
    assert errors(compile_policy(write_policy(policy(include=["0.yaml"])))) == ["limit-exceeded"]


@pytest.mark.parametrize(
    ("depth", "first", "expected"),
    [
        (32, {}, []),
        (33, {}, ["limit-exceeded"]),
        (5000, {}, ["limit-exceeded"]),
        (5, {"extends": "p4"}, ["circular-extends"]),
        (100, {"extends": "p99"}, ["limit-exceeded"]),
        (100, {"extends": "nothing"}, ["unknown-name"]),
    ],
)
def test_a_broken_chain_of_profiles_is_one_error(depth, first, expected):
    profiles = {"p0": first} | {f"p{i}": {"extends": f"p{i - 1}"} for i in range(1, depth)}
    runners = {"ci": {"extends": f"p{depth - 1}"}}
    assert errors(build(policy(profiles=profiles, runners=runners))) == expected


@pytest.mark.parametrize("name", ["../up", "/root", "a/b", ".", "a\\b"])
def test_no_name_leads_out_of_the_output_folder(name):
    quoted = json.dumps(name)
    for text in (
        edited("  prod:", f"  {quoted}:"),
        edited("  ci:", f"  {quoted}:"),
        policy(workloads={name: {"image": "x"}}),
    ):
        assert errors(build(text)) == ["invalid-name"]
