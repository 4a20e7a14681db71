"""The cluster key `scheduler`: what is rendered, which pods name it, and what it cures."""

import json
from itertools import pairwise
from pathlib import Path

import pytest
import yaml

from fleetgen.placement.request import weights_for
from tests.support import (
    CPU,
    PREFERRED,
    adopting,
    build,
    consequences,
    errors,
    gpus,
    job,
    job_spec,
    parsed,
    policy,
    render,
    rules,
    sample,
)

NAME = "fleetgen-scheduler"
ON = {"scheduler": {}}
GENERIC = {"provider": "generic"}
PROFILE_ONLY = {"scheduler": {"install": False}}
DEPLOYMENT = "manifests/scheduler/deployment.yaml"
REPO = "https://example.com/fleet.git"
DRA = {"dra": gpus("l4", allocator="dra")}


def own_pod(pools=None, **cluster):
    return render(policy(pools, ON | cluster))[DEPLOYMENT]["spec"]["template"]


@pytest.mark.parametrize(
    ("version", "tag"),
    [
        ("1.34", "v1.34.0"),
        ("v1.33.5", "v1.33.5"),
        ("1.34.1-gke.1829001", "v1.34.1"),
        ("v1.32.9-eks-113cf36", "v1.32.9"),
        ("v1.31.4+k3s1", "v1.31.4"),
    ],
)
def test_the_image_is_an_upstream_release(version, tag):
    [container] = own_pod(kubernetes=version)["spec"]["containers"]
    assert container["image"].endswith(f"/kube-scheduler:{tag}")


def test_it_packs_every_gpu_resource_and_restarts_when_they_change():
    pools = {
        "whole": gpus("l4"),
        "sliced": gpus("t4", sharing={"strategy": "time-slicing", "replicas": 2}),
        "cut": gpus("a100-80gb", mig={"1g.10gb": 7}),
        "amd": gpus("mi300x"),
        "fractions": gpus("a100-40gb", allocator="koordinator"),
    }
    text = render(policy(pools, ON | GENERIC))["manifests/scheduler/configmap.yaml"]["data"]
    [profile] = yaml.safe_load(text["config.yaml"])["profiles"]
    resources = profile["pluginConfig"][0]["args"]["scoringStrategy"]["resources"]
    assert [each["name"] for each in resources[2:]] == [
        "amd.com/gpu",
        "nvidia.com/gpu",
        "nvidia.com/gpu.shared",
        "nvidia.com/mig-1g.10gb",
    ]
    assert own_pod(pools, **GENERIC)["metadata"] != own_pod()["metadata"]


def tainted(key, **more):
    return CPU | {"taints": [f"{key}:NoSchedule"]} | more


@pytest.mark.parametrize(
    ("pools", "passed"),
    [
        ({"a": tainted("a"), "open": CPU}, []),
        ({"l4": gpus("l4"), "a": tainted("a")}, ["a"]),
        ({"l4": gpus("l4")}, ["nvidia.com/gpu"]),
        (
            {"a": tainted("a", nodes=0), "b": tainted("b", nodes={"max": 2}), "c": tainted("c")},
            ["c"],
        ),
        (
            {
                "w": CPU | {"labels": {"kubernetes.io/os": "windows"}, "taints": []},
                "a": tainted("a"),
            },
            ["a"],
        ),
    ],
)
def test_it_passes_the_taints_of_one_pool_if_none_is_open_to_it(pools, passed):
    assert [each["key"] for each in own_pod(pools)["spec"].get("tolerations", ())] == passed


@pytest.mark.parametrize("scheme", ["geometric", "linear"])
def test_ranks_keep_scores_of_their_own_whichever_is_the_best_with_room(scheme):
    for ranks in range(1, 101):
        weights = weights_for(ranks, scheme, distinct=True)
        assert weights[0] == 100
        assert ranks > 11 or weights == weights_for(ranks, scheme)
        for best, top in enumerate(weights):
            assert all(a > b for a, b in pairwise(100 * w // top for w in [*weights[best:], 0]))


@pytest.mark.parametrize(
    ("pools", "cluster", "keys", "expected"),
    [
        (None, ON, {}, NAME),
        (None, {"scheduler": {"name": "packer"}}, {"gpu": 1}, "packer"),
        (None, ON, {"pod": {"spec": {"schedulerName": "default-scheduler"}}}, "default-scheduler"),
        (None, {"scheduler": {"install": False, "name": "default-scheduler"}}, {}, None),
        ({"k": gpus("l4", allocator="koordinator")}, ON | GENERIC, {"gpu": 1}, "koord-scheduler"),
        (DRA, ON | GENERIC, {"gpu": 1}, None),
        (DRA, PROFILE_ONLY | GENERIC, {"gpu": 1}, NAME),
    ],
)
def test_which_scheduler_a_pod_names(pools, cluster, keys, expected):
    assert job_spec(pools, cluster, **keys).get("schedulerName") == expected


def test_of_a_runner_only_the_pods_that_it_would_place_name_it():
    common = {"gpu": 1, "listener": {"pools": ["cpu"]}}
    runners = {
        "pinned": common | {"mode": "kubernetes"},
        "apart": common | {"mode": "kubernetes-novolume"},
        "legacy": {"formats": ["runner-deployment"], "max": 1},
    }
    result = build(policy(cluster=ON, runners=runners))
    assert {
        path: text.count(f"schedulerName: {NAME}")
        for path, text in result.files.items()
        if "schedulerName" in text and "/scheduler/" not in path
    } == {
        "prod/values/runners/pinned.yaml": 1,
        "prod/values/runners/apart.yaml": 1,
        "prod/manifests/configmap-apart-job-template.yaml": 1,
    }


def with_labels(kind, labels):
    document = yaml.safe_load(sample(kind))
    document["metadata"]["labels"] = labels
    return yaml.safe_dump(document)


@pytest.mark.parametrize(
    ("manifest", "is_named"),
    [
        *((sample(kind), True) for kind in ("deployment", "pod", "raycluster", "rayjob", "jobset")),
        (sample("daemonset"), False),
        (sample("volcano"), False),
        (with_labels("raycluster", {"ray.io/scheduler-name": "volcano"}), False),
    ],
)
def test_which_manifests_name_it(manifest, is_named):
    pools = {"cpu": CPU, "gpu": gpus("a100-80gb", 8, taints=[])}
    files = parsed(build(adopting(pools, ON), manifest))
    own = [data for path, data in files.items() if "scheduler" not in path]
    assert (f'"schedulerName": "{NAME}"' in json.dumps(own)) == is_named


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        (policy(cluster={"scheduler": {"name": "default-scheduler"}}), "invalid-name"),
        (policy(cluster={"scheduler": {"name": "kube-scheduler"}}), "invalid-name"),
        (policy(cluster={"scheduler": {"image": "latest"}}), "invalid-value"),
        (policy(cluster={"scheduler": True}), "invalid-value"),
        (policy(cluster={"scheduler": {"install": False, "namespace": "x"}}), "conflicting-keys"),
        (policy(cluster=ON | {"kubernetes": "1.25"}), "unsupported-version"),
        (
            policy(DRA, ON | GENERIC, workloads=job(gpu=1, pod={"spec": {"schedulerName": NAME}})),
            "conflicting-keys",
        ),
        (
            policy(cluster=ON, workloads={NAME: job(kind="Deployment", namespace=NAME)["job"]}),
            "duplicate-key",
        ),
    ],
)
def test_what_could_not_work_is_refused(text, rule):
    assert errors(build(text)) == [rule]


def test_it_is_synced_before_the_pods_that_name_it():
    def synced_by(tool):
        return render(policy(cluster=ON | {"gitops": {"tool": tool, "repo": REPO}}, workloads=work))

    work = job(kind="Deployment")
    argo, flux = synced_by("argocd"), synced_by("flux")
    waves = [
        argo[f"gitops/{stage}.yaml"]["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"]
        for stage in ("namespaces", "scheduler", "manifests")
    ]
    assert waves == ["0", "1", "2"]
    assert flux["gitops/scheduler.yaml"]["spec"]["wait"]
    assert flux["gitops/manifests.yaml"]["spec"]["dependsOn"] == [{"name": "prod.scheduler"}]
    readme = build(policy(cluster=ON | GENERIC, workloads=work)).files["prod/README.md"]
    steps = (f"namespace-{NAME}.yaml", "-k manifests/scheduler", "rollout status", "-k manifests\n")
    assert sorted(steps, key=readme.index) == list(steps)


def test_without_install_the_readme_has_the_profile():
    files = build(policy(cluster=PROFILE_ONLY)).files
    shown = yaml.safe_load(files["prod/README.md"].split("```yaml")[1].split("```")[0])
    assert [each["schedulerName"] for each in shown["profiles"]] == ["default-scheduler", NAME]
    assert not [path for path in files if "scheduler" in path]


@pytest.mark.parametrize(
    ("before", "after", "kind", "words"),
    [
        (
            ON,
            {},
            "deletion",
            'new pods stay Pending if they still name it, such as those of workload "job"',
        ),
        (PROFILE_ONLY, {}, "deletion", "stay Pending"),
        (ON, {"scheduler": {"name": "other"}}, "deletion", 'becomes "other"'),
        (ON, {"scheduler": {"namespace": "other"}}, "sync", "two schedulers will be named"),
        (ON, ON | {"kubernetes": "1.34.3"}, "rollout", "restarts"),
        ({}, PROFILE_ONLY, "sync", "before the sync, load the profile"),
    ],
)
def test_diff_says_what_a_change_does(before, after, kind, words, change):
    found = consequences(
        change, *(policy(cluster=side, workloads=job()) for side in (before, after))
    )
    assert [each for each, text in found if words in text] == [kind]


SOFT_SPREAD = {"maxSkew": 1, "topologyKey": "rack", "whenUnsatisfiable": "ScheduleAnyway"}
TWO_TYPES = {"l4": gpus("l4", nodes=200), "t4": gpus("t4")}


@pytest.mark.parametrize("rule", ["sampled-nodes", "close-weights", "diluted-weights"])
def test_a_warning_is_cured_only_for_the_pods_that_it_places(rule):
    def fixes(cluster, **spec):
        pod = {"spec": {"topologySpreadConstraints": [SOFT_SPREAD]} | spec}
        work = job(gpu={"prefer": {"l4": 100, "t4": 99}}, pod=pod)
        found = build(policy(TWO_TYPES, cluster, workloads=work)).findings
        return [each.fix.partition(" on ")[0] for each in found if each.rule.name == rule]

    assert fixes({}) == ["set `scheduler: {}`"]
    assert fixes(ON) == []
    assert fixes(ON, schedulerName="default-scheduler") == [f"set `schedulerName: {NAME}`"]


@pytest.mark.parametrize(("weight", "fires"), [(10, True), (5, False)])
def test_own_node_terms_still_compete_with_the_smallest_step(weight, fires):
    term = {"matchExpressions": [{"key": "spot", "operator": "Exists"}]}
    affinity = {"nodeAffinity": {PREFERRED: [{"weight": weight, "preference": term}]}}
    work = job(gpu={"prefer": {"l4": 100, "t4": 90}}, pod={"spec": {"affinity": affinity}})
    assert ("diluted-weights" in rules(build(policy(TWO_TYPES, ON, workloads=work)))) == fires


BIG_NODES = {"h100": gpus("h100-80gb", 8, nodes=4)}
LARGE = {"gpu": 8, "max": 1}


@pytest.mark.parametrize(
    ("pools", "runners", "findings"),
    [
        (BIG_NODES, {"small": {"gpu": 1, "max": 4}, "large": LARGE}, 1),
        (BIG_NODES, {"small": {"gpu": 1, "max": 3}, "large": LARGE}, 0),
        (BIG_NODES, {name: {"gpu": 1, "max": 2} for name in "ab"} | {"large": LARGE}, 1),
        (BIG_NODES, {f"r{count}": {"gpu": count} for count in (1, 2, 4, 8)}, 1),
        ({"h100": gpus("h100-80gb", 8)}, {"small": {"gpu": 1}, "large": LARGE}, 0),
        (
            BIG_NODES | {"l4": gpus("l4", 4)},
            {"small": {"gpu": 1, "max": 4}, "large": LARGE},  # the smallest GPU takes them all
            0,
        ),
        (
            BIG_NODES,
            {
                "small": {"gpu": 1},
                "large": LARGE | {"pod": {"spec": {"priorityClassName": "high"}}},
            },
            0,
        ),
    ],
)
def test_fragmentation(pools, runners, findings):
    assert rules(build(policy(pools, runners=runners))).count("fragmented-gpus") == findings


@pytest.mark.parametrize(("spec", "fires"), [({}, True), ({"schedulerName": NAME}, False)])
def test_fit_gives_a_foreign_pod_no_scheduler(spec, fires, fleetgen, write_policy):
    def manifest(count, pods):
        container = {
            "name": "c",
            "image": "c:1",
            "resources": {"limits": {"nvidia.com/gpu": count}},
        }
        template = {"spec": spec | {"restartPolicy": "Never", "containers": [container]}}
        head = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": f"gpus-{count}"}}
        return head | {"spec": {"parallelism": pods, "template": template}}

    path = write_policy(policy(BIG_NODES, ON))
    Path("jobs.yaml").write_text(yaml.safe_dump_all([manifest(1, 4), manifest(8, 1)]))
    result = fleetgen("fit", "jobs.yaml", "--policy", path)
    assert result.exit_code == 0, result.output
    assert (f"set `schedulerName: {NAME}`" in result.output) == fires


def test_fragmentation_that_the_scheduler_cannot_cure_is_still_reported():
    def fixes(pools, small):
        result = build(policy(pools, ON, runners={"small": small, "large": LARGE}))
        return [each.fix for each in result.findings if each.rule.name == "fragmented-gpus"]

    spread = {
        "maxSkew": 1,
        "topologyKey": "kubernetes.io/hostname",
        "whenUnsatisfiable": "ScheduleAnyway",
    }
    small = {"gpu": 1, "max": 4}
    assert fixes(BIG_NODES, small) == []
    [fix] = fixes(BIG_NODES, small | {"pod": {"spec": {"topologySpreadConstraints": [spread]}}})
    assert fix.startswith('remove the `topologySpreadConstraints` of runner "small"')
    under_dra = {name: pool | {"allocator": "dra"} for name, pool in BIG_NODES.items()}
    assert fixes(under_dra, small) == ["keep the sizes apart with `pools`"]
