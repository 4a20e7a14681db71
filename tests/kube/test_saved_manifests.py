"""A saved Job or Pod loses what keeps it from being created. tests/e2e/ asks a real API server."""

import pytest
import yaml

from tests.support import adopting, build, parsed

LIVE = {"name": "a", "uid": "u"}
SPEC = {"restartPolicy": "Never", "containers": [{"name": "c", "image": "a:1"}]}
SELECTED = {"batch.kubernetes.io/controller-uid": "u"}
LABELS = SELECTED | {"controller-uid": "u", "job-name": "a", "team": "x"}
OWNED = {"ownerReferences": [{"kind": "CronJob", "name": "o", "uid": "v"}]}
ADMITTED = {
    "nodeName": "old",
    "priority": 0,
    "preemptionPolicy": "PreemptLowerPriority",
    "runtimeClassName": "vm",
    "overhead": {"cpu": "100m"},
}


def rendered(version, kind, metadata, spec, **keys):
    document = {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}
    files = parsed(build(adopting(**keys), yaml.safe_dump(document)))
    return files[f"prod/manifests/{kind.lower()}-a.yaml"]


def job(metadata, **spec):
    template = {"metadata": {"labels": LABELS}, "spec": SPEC}
    spec |= {"selector": {"matchLabels": SELECTED}, "template": template}
    return rendered("batch/v1", "Job", metadata | {"labels": LABELS}, spec)


@pytest.mark.parametrize("metadata", [LIVE, LIVE | OWNED, {"name": "a"}], ids=str)
def test_a_job_loses_its_generated_selector_and_its_owner(metadata):
    found = job(metadata, manualSelector=False)
    assert "selector" not in found["spec"]
    assert found["metadata"] == {"name": "a", "labels": {"team": "x"}}
    assert found["spec"]["template"]["metadata"] == {"labels": {"team": "x"}}


def test_a_manual_selector_stays():
    assert job(LIVE, manualSelector=True)["spec"]["selector"] == {"matchLabels": SELECTED}


@pytest.mark.parametrize(
    ("keys", "dropped"),
    [
        ({}, set()),
        ({"image": "a:2"}, set()),
        ({"pools": "cpu"}, {"nodeName"}),
        ({"borrowGpuNodes": {"preemptible": True}}, {"nodeName", "priority", "preemptionPolicy"}),
        ({"pod": {"spec": {"priorityClassName": "a", "priority": 5}}}, {"preemptionPolicy"}),
        ({"pod": {"spec": {"runtimeClassName": "a"}}}, {"overhead"}),
        ({"pools": "cpu", "pod": {"spec": {"nodeName": "new"}}}, set()),
    ],
    ids=str,
)
def test_a_pod_loses_only_what_the_policy_makes_wrong(keys, dropped):
    assert (
        ADMITTED.keys() - rendered("v1", "Pod", LIVE, SPEC | ADMITTED, **keys)["spec"].keys()
        == dropped
    )


def test_a_pod_written_by_hand_keeps_its_node():
    pod = rendered("v1", "Pod", {"name": "a"}, SPEC | ADMITTED, pools="cpu")
    assert pod["spec"]["nodeName"] == "old"


def test_a_pod_loses_the_traces_of_its_run():
    metadata = {
        "labels": {"pod-template-hash": "h", "app": "a"},
        "finalizers": ["foregroundDeletion", "example.com/own"],
        "deletionTimestamp": "2026-01-01T00:00:00Z",
    }
    own, merged = ({"key": key, "operator": "In", "values": ["a"]} for key in ("team", "app"))
    rule = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}
    rule |= {"matchLabelKeys": ["app"], "labelSelector": {"matchExpressions": [own, merged]}}
    spec = {"topologySpreadConstraints": [rule], "ephemeralContainers": [{"name": "d"}]}
    pod = rendered("v1", "Pod", LIVE | OWNED | metadata, SPEC | spec)
    assert pod["metadata"] == {
        "name": "a",
        "labels": {"app": "a"},
        "finalizers": ["example.com/own"],
    }
    rule["labelSelector"] = {"matchExpressions": [own]}
    assert pod["spec"] == SPEC | {"topologySpreadConstraints": [rule]}


def test_another_kind_keeps_what_an_apply_in_place_needs():
    service = rendered("v1", "Service", LIVE | OWNED, {"clusterIP": "10.0.0.9"})
    assert (service["metadata"], service["spec"]) == (
        {"name": "a"} | OWNED,
        {"clusterIP": "10.0.0.9"},
    )
