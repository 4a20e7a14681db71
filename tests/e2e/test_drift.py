"""Apply to a real API server, dump it, and compare."""

import json

import pytest

from fleetgen import compile_policy
from tests.support import CPU, gpus, parsed, policy

pytestmark = pytest.mark.e2e

SIZE = {"requests": {"cpu": 0.5, "memory": "1.5Gi"}, "limits": {"ephemeral-storage": "1000M"}}
POD = {
    "spec": {
        "volumes": [
            {"name": "config", "configMap": {"name": "c"}},
            {"name": "host", "hostPath": {"path": "/h"}},
        ],
        "containers": [
            {
                "name": "side",
                "image": "side",
                "ports": [{"containerPort": 80}],
                "readinessProbe": {"httpGet": {"port": 80}, "initialDelaySeconds": 0},
                "env": [
                    {"name": "E", "value": ""},
                    {"name": "IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}},
                ],
            }
        ],
    }
}
POLICY = policy(
    {
        "cpu": CPU | {"nodes": 1, "labels": {"role": "cpu"}},
        "sliced": gpus("l4", sharing={"strategy": "mps", "replicas": 2}),
    },
    {"provider": "gke", "devicePlugin": {"install": "daemonset"}, "scheduler": {}},
    profiles={
        "app": {
            "image": "example.com/app:1",
            "resources": SIZE,
            "pod": POD,
            "gpu": {"shared": True},
        }
    },
    runners={
        "docker": {
            "max": 2,
            "mode": "dind",
            "resources": SIZE,
            "borrowGpuNodes": {"preemptible": True},
        },
        "legacy": {"min": 1, "max": 2, "formats": "runner-deployment", "pod": POD},
        "hooked": {"mode": "kubernetes-novolume", "gpu": {"shared": True}},
    },
    workloads={
        kind.lower(): {"extends": "app", "kind": kind} for kind in ("Deployment", "Job", "Pod")
    },
)
KINDS = (
    "nodes,namespaces,resourcequotas,priorityclasses,configmaps,daemonsets,deployments,jobs,pods,"
    "serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings,"
    "autoscalingrunnersets,runnerdeployments,horizontalrunnerautoscalers"
)


def as_the_chart_would(values):
    spec = {
        key: values[key] for key in values.keys() - {"controllerServiceAccount", "containerMode"}
    }
    spec["template"]["spec"] |= {
        "restartPolicy": "Never",
        "serviceAccountName": "x-gha-rs-no-permission",
    }
    if "containerMode" in values:
        runner = spec["template"]["spec"]["containers"][0]
        runner["env"] += [
            {
                "name": "ACTIONS_RUNNER_CONTAINER_HOOKS",
                "value": "/home/runner/k8s-novolume/index.js",
            },
            {
                "name": "ACTIONS_RUNNER_POD_NAME",
                "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}},
            },
            {"name": "ACTIONS_RUNNER_REQUIRE_JOB_CONTAINER", "value": "true"},
            {"name": "ACTIONS_RUNNER_IMAGE", "value": runner["image"]},
        ]
    metadata = {"name": values["runnerScaleSetName"], "namespace": "arc-runners"}
    return {
        "apiVersion": "actions.github.com/v1alpha1",
        "kind": "AutoscalingRunnerSet",
        "metadata": metadata,
        "spec": spec,
    }


def test_silent_after_apply_then_exactly_the_two_edits(cluster_with_crds, fleetgen, write_policy):
    cluster = cluster_with_crds
    files = parsed(compile_policy(write_policy(POLICY)))
    objects = [
        d for path, d in files.items() if "/manifests/" in path and d["kind"] != "Kustomization"
    ]
    objects += [as_the_chart_would(values) for path, values in files.items() if "/runners/" in path]
    cluster.apply(sorted(objects, key=lambda each: each["kind"] != "Namespace"))
    cluster.add_node("cpu-0", {"cpu": "16", "memory": "64Gi"}, {"role": "cpu"})
    cluster.add_node(
        "gpu-0",
        {"cpu": "64", "memory": "256Gi", "nvidia.com/gpu": "0", "nvidia.com/gpu.shared": "4"},
        {
            "cloud.google.com/gke-accelerator": "nvidia-l4",
            "nvidia.com/device-plugin.config": "sliced",
            "gke-no-default-nvidia-gpu-device-plugin": "true",
        },
        [{"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}],
    )

    def drift(*options, output="yaml"):
        dump = cluster.kubectl("get", KINDS, "--all-namespaces", f"--output={output}")
        return fleetgen("drift", "-", "--complete", *options, input=dump)

    for output in ("yaml", "json"):
        silent = drift(output=output)
        assert (silent.exit_code, silent.stdout) == (0, "")
        assert silent.stderr == f"no drift in {len(objects) + 2} objects\n"

    cluster.kubectl("set", "image", "deployment/deployment", "main=example.com/app:2")
    cluster.kubectl(
        "label", "node", "gpu-0", "nvidia.com/device-plugin.config=other", "--overwrite"
    )
    found = json.loads(drift("--format", "json").stdout)["drift"]
    assert [(each["name"], *change.values()) for each in found for change in each["changes"]] == [
        (
            "deployment",
            "spec.template.spec.containers[main].image",
            "example.com/app:1",
            "example.com/app:2",
        ),
        ("sliced", "labels[nvidia.com/device-plugin.config]", "sliced", "other"),
    ]
    assert len(found) == 2
