"""Whatever a manifest holds, it renders back equal but for the fields of placement."""

import copy
from pathlib import Path

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetgen.core.source import reads_as_text
from tests.support import CASES, CPU, PREFERRED, adopting, build, gpus, parsed, sample

KINDS = sorted(path.stem for path in (CASES / "kinds").iterdir() if path.stem != "unknown")
TAINTS = {"taints": ["nvidia.com/gpu:NoSchedule", "team:NoSchedule"]}
POOLS = {
    "cpu": CPU,
    "l4": gpus("l4", 8, **TAINTS),
    "t4": gpus("t4", 8, taints=["nvidia.com/gpu:NoSchedule"]),
    "shared": gpus("a10g", sharing={"strategy": "time-slicing", "replicas": 4}),
    "dra": gpus("l40s", allocator="dra"),
}
PLACEMENTS = st.sampled_from(
    [
        {"gpu": {"types": ["l4", "t4"]}, "tolerate": "team"},
        {"gpu": {"shared": True}},
        {"gpu": {"allocator": "dra", "count": 2}},
        {"borrowGpuNodes": {"preemptible": True}},
        {"pools": "cpu"},
    ]
)
# YAML 1.1 reads many of these as something other than text, unless they are quoted.
TEXTS = st.sampled_from(["no", "1.10", "0644", "~", "", "a: b", "*x", "1:30", "a\n b\n"]) | st.text(
    st.characters(categories=["L", "N", "P", "S", "Zs"]), max_size=8
)
# Go reads more as numbers than PyYAML does, such as 1e3, and fleetgen rightly refuses those unquoted.
TEXTS = TEXTS.filter(lambda text: reads_as_text(text) or yaml.safe_dump(text)[0] in "'\"")
DATA = st.recursive(
    TEXTS | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)
TERM = {"matchExpressions": [{"key": "a", "operator": "Exists"}]}
POD_FIELDS = st.fixed_dictionaries(
    {},
    optional={
        "tolerations": st.sampled_from([None, [], [{"key": "own", "operator": "Exists"}]]),
        "affinity": st.just({"nodeAffinity": {PREFERRED: [{"weight": 1, "preference": TERM}]}}),
        "nodeSelector": st.just({"kubernetes.io/os": "linux"}),
        "initContainers": st.just([{"name": "init", "image": "a:1"}]),
        "securityContext": st.sampled_from([None, {}, {"runAsUser": 0}]),
    },
)
CONTAINER_FIELDS = st.fixed_dictionaries(
    {},
    optional={
        "args": st.lists(TEXTS, max_size=3),
        "env": st.lists(st.fixed_dictionaries({"name": st.just("A"), "value": TEXTS}), max_size=1),
        "resources": st.sampled_from(
            [None, {}, {"requests": {"cpu": 1}}, {"limits": {"cpu": "0.5"}}]
        ),
    },
)


def pod_specs(data):
    if isinstance(data, dict) and "containers" in data:
        yield data
    elif isinstance(data, dict | list):
        for each in data.values() if isinstance(data, dict) else data:
            yield from pod_specs(each)


@st.composite
def manifests(draw):
    document = yaml.safe_load(sample(draw(st.sampled_from(KINDS))))
    for spec in pod_specs(document):
        spec |= copy.deepcopy(draw(POD_FIELDS))
        spec["containers"][0] |= copy.deepcopy(draw(CONTAINER_FIELDS))
    document["metadata"] |= {"namespace": "team", "annotations": {"note": draw(TEXTS)}}
    other = {
        "apiVersion": "a.io/v1",
        "kind": "Other",
        "metadata": {"name": "a", "namespace": "team"},
    }
    documents = [document, other | {"data": draw(DATA)}]
    return documents, yaml.safe_dump_all(documents, default_flow_style=draw(st.booleans()))


def rendered(result, documents):
    files = {Path(path).stem: data for path, data in parsed(result).items()}
    return [files[f"{each['kind'].lower()}-{each['metadata']['name']}"] for each in documents]


def is_placement(path):
    """By the path of a leaf, in which a variable goes by its name."""
    fields = {
        "tolerations",
        "affinity",
        "resourceClaims",
        "priorityClassName",
        "claims",
        "num-gpus",
    }
    fields |= {"NVIDIA_VISIBLE_DEVICES", "nvidia.com/gpu", "nvidia.com/gpu.shared"}
    return bool(fields & set(path))


def leaves(data, path=()):
    if isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            step = value["name"] if path[-1:] == ("env",) else key
            yield from leaves(value, (*path, step))
    elif data is not None:
        yield path, repr(data)


@settings(max_examples=100)
@given(manifests())
def test_without_placement_keys_an_object_renders_back_equal(manifest):
    documents, text = manifest
    assert rendered(build(adopting(POOLS, {"provider": "generic"}), text), documents) == documents


@settings(max_examples=100)
@given(manifests(), st.data())
def test_with_them_only_placement_is_added(manifest, data):
    (documents, text), cluster = manifest, {"provider": "generic"}
    [workload] = build(adopting(POOLS, cluster), text).trees["prod"].cluster.workloads
    role = data.draw(st.sampled_from([name for name in workload.pod_sets if name != "submitter"]))
    keys = data.draw(PLACEMENTS)

    result = rendered(build(adopting(POOLS, cluster, roles={role: keys}), text), documents)

    before, after = set(leaves(documents)), set(leaves(result))
    assert before < after
    assert all(is_placement(path) for path, _ in after - before)
    changed = [a != b for a, b in zip(pod_specs(documents[0]), pod_specs(result[0]), strict=True)]
    assert changed == [name == role for name in workload.pod_sets if name != "submitter"]
