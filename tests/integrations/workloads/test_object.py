"""`object`: the fields of a generated workload outside its pod template."""

import pytest

from tests.support import build, errors, gpus, job, policy, render, rules

QUEUE = "kueue.x-k8s.io/queue-name"


def rendered(kind, **keys):
    return render(policy(workloads=job(kind=kind, **keys)))[f"manifests/{kind.lower()}-job.yaml"]


def test_a_deployment_keeps_the_selector_and_strategy_of_the_running_one():
    spec = {"selector": {"matchLabels": {"app": 1}}, "strategy": {"type": "Recreate"}}
    found = rendered("Deployment", object={"metadata": {"labels": {"team": "ml"}}, "spec": spec})
    assert found["metadata"]["labels"] == {"app.kubernetes.io/managed-by": "fleetgen", "team": "ml"}
    assert found["spec"]["selector"] == {"matchLabels": {"app": "1"}}
    assert found["spec"]["template"]["metadata"] == {"labels": {"app": "1"}}
    assert found["spec"]["strategy"] == {"type": "Recreate"}


def test_replicas_can_be_left_to_an_autoscaler():
    assert "replicas" not in rendered("Deployment", object={"spec": {"replicas": None}})["spec"]


def test_a_job_takes_any_field_and_is_counted_by_them():
    own = {"spec": {"completions": 2, "backoffLimit": 0, "suspend": "yes"}}
    found = rendered("Job", replicas=9, object=own)["spec"]
    assert [found[key] for key in ("parallelism", *own["spec"])] == [9, 2, 0, True]
    assert rules(build(policy(workloads=job(gpu=1, replicas=9, object=own)))) == ["unused-pool"]


def test_a_pod_takes_metadata_from_both_keys():
    own = {"metadata": {"name": "other", "labels": {"a": "1"}}}
    found = rendered("Pod", object=own, pod={"metadata": {"labels": {"b": "2"}}})["metadata"]
    assert found["name"] == "other"
    assert found["labels"].keys() >= {"a", "b"}


@pytest.mark.parametrize(
    ("keys", "rule"),
    [
        ({"object": {"spec": {"template": {}}}}, "owned-key"),
        ({"object": {"spec": None}}, "owned-key"),
        ({"object": {"kind": "StatefulSet"}}, "owned-key"),
        ({"object": {"metadata": {"namespace": "a"}}}, "owned-key"),
        ({"object": {"spec": {"replicas": 2}}, "replicas": 3}, "owned-key"),
        ({"object": {"spec": {"stratgy": {}}}}, "unknown-key"),
        ({"object": {"spec": {"paused": "perhaps"}}}, "invalid-value"),
        ({"object": {"spec": ["a"]}}, "invalid-value"),
        ({"object": ["a"]}, "invalid-value"),
        ({"object": {"spec": {"selector": None}}}, "missing-key"),
        (
            {"object": {"spec": {"strategy": {"type": "Recreate", "rollingUpdate": {}}}}},
            "conflicting-keys",
        ),
        (
            {
                "object": {"spec": {"selector": {"matchLabels": {"app": "a"}}}},
                "pod": {"metadata": {"labels": {"app": "b"}}},
            },
            "invalid-value",
        ),
    ],
)
def test_refused(keys, rule):
    assert errors(build(policy(workloads=job(kind="Deployment", **keys)))) == [rule]


def test_each_warning_names_its_cure():
    def fix(rule, **keys):
        result = build(policy({"l4": gpus("l4")}, workloads=job(gpu=2, **keys)))
        return next(each.fix for each in result.findings if each.rule.name == rule)

    recreate = "`object: {spec: {strategy: {type: Recreate}}}`"
    assert recreate in fix("rollout-deadlock", kind="Deployment")
    assert "emptyDir: {medium: Memory}" in fix("small-shm")
    assert "`object: " in fix("misplaced-queue-label", pod={"metadata": {"labels": {QUEUE: "a"}}})


def test_two_deployments_that_share_the_last_card_both_deadlock():
    each = {"kind": "Deployment", "image": "a:1", "gpu": 1}
    result = build(policy({"l4": gpus("l4")}, workloads={"a": each, "b": dict(each)}))
    assert rules(result) == ["rollout-deadlock"] * 2
