"""What ARC's container hooks do with a job template, whether it comes from our keys or by hand."""

import pytest
import yaml

from fleetgen import compile_policy
from tests.support import CASES, CPU, build, errors, gpus, parsed, policy, required, rules

SCHEDULER = "ACTIONS_RUNNER_USE_KUBE_SCHEDULER"
REQUIRE = "ACTIONS_RUNNER_REQUIRE_JOB_CONTAINER"
OWN_HOOKS = {"ACTIONS_RUNNER_CONTAINER_HOOKS": "/opt/hooks.js"}
NOVOLUME = "kubernetes-novolume"
SHARED = {"workVolume": {"accessModes": ["ReadWriteMany"]}}
ONE_GPU = {"resources": {"limits": {"nvidia.com/gpu": 1}}}


def case(name):
    return compile_policy(CASES / "arc" / f"{name}.yaml")


def runner(pools=None, name="ci", **keys):
    return build(policy(pools, runners={name: {"mode": "kubernetes"} | keys}))


def pod(**fields):
    return {"pod": {"spec": fields}}


def job_of(result):
    [found] = [data for path, data in parsed(result).items() if path.endswith("-job-template.yaml")]
    return yaml.safe_load(found["data"]["job-pod.yaml"])["spec"]


def test_an_unpinned_job_always_has_an_affinity_of_its_own():
    assert required(job_of(case("unpinned-job-stays-pinned"))) == [
        [("kubernetes.io/os", "In", "linux")]
    ]


def test_other_jobs_get_no_such_affinity():
    typed = runner(gpu={"types": "l4"}, job={"pinned": False}, **SHARED)
    assert required(job_of(typed)) == [[("cloud.google.com/gke-accelerator", "In", "nvidia-l4")]]
    assert "affinity" not in job_of(runner(job={"env": {"A": "b"}}))
    assert "affinity" not in job_of(runner(gpu=1, mode=NOVOLUME))


def test_init_containers_that_replace_the_hooks_own_are_refused():
    [finding] = case("job-replaces-hook-fields").findings
    assert (finding.rule.name, "fs-init" in finding.message) == ("unsupported-field", True)


@pytest.mark.parametrize(
    ("mode", "given", "rendered"),
    [
        (NOVOLUME, {"runAsNonRoot": True}, {"runAsNonRoot": True, "fsGroup": 1001}),
        (NOVOLUME, {}, {"fsGroup": 1001}),
        (NOVOLUME, {"fsGroup": 7}, {"fsGroup": 7}),
        ("kubernetes", {"runAsNonRoot": True}, {"runAsNonRoot": True}),
    ],
)
def test_a_security_context_keeps_the_hooks_group(mode, given, rendered):
    assert job_of(runner(mode=mode, job=pod(securityContext=given)))["securityContext"] == rendered


def test_the_template_for_other_hooks_stays_as_written():
    root = {"runAsUser": 0}
    novolume = runner(mode=NOVOLUME, env=OWN_HOOKS, job=pod(securityContext=root))
    assert job_of(novolume)["securityContext"] == root
    assert "affinity" not in job_of(runner(env=OWN_HOOKS, job={"pinned": False}, **SHARED))


def test_a_work_volume_that_is_no_claim_is_refused():
    assert errors(case("work-is-not-a-claim")) == ["conflicting-keys"]


def test_a_root_owned_work_volume_draws_a_warning_whose_fix_works():
    [finding] = case("work-volume-owner").findings
    assert finding.rule.name == "work-volume-owner"
    assert not runner({"cpu": CPU}, **yaml.safe_load(finding.fix.split("`")[1])).findings


def test_a_long_name_draws_a_warning_in_the_kubernetes_modes():
    assert rules(case("long-name")) == ["job-pod-name-clash"]
    assert "job-pod-name-clash" not in rules(runner(name="a" * 45, mode="plain"))
    assert "job-pod-name-clash" not in rules(runner(name="a" * 45, max=1))


def init(name):
    return {"job": pod(initContainers=[{"name": name, "image": "a"}])}


def work(**source):
    return pod(volumes=[{"name": "work"} | source])


def mounting(name, path):
    return {
        "job": pod(
            containers=[{"name": "$job", "volumeMounts": [{"name": name, "mountPath": path}]}]
        )
    }


CLAIMING = {"job": pod(resourceClaims=[{"name": "nic", "resourceClaimTemplateName": "nic"}])}
CLAIM = work(persistentVolumeClaim={"claimName": "shared"})
BY_HAND = {
    "scheduler variable unpins": (
        {"env": {SCHEDULER: True}, "gpu": {"types": "l4"}},
        "unshareable-work-volume",
    ),
    "unpinned with a shared volume": (
        {"env": {SCHEDULER: True}, "gpu": {"types": "l4"}} | SHARED,
        None,
    ),
    "scheduler variable alone": ({"env": {SCHEDULER: True}, "job": {"env": {"A": "b"}}}, None),
    "scheduler variable off": (
        {"env": {SCHEDULER: False}, "job": {"pinned": False}} | SHARED,
        "conflicting-keys",
    ),
    "scheduler variable removed": (
        {"env": {SCHEDULER: None}, "job": {"pinned": False}} | SHARED,
        "conflicting-keys",
    ),
    "scheduler variable off for other hooks": (
        {"env": OWN_HOOKS | {SCHEDULER: False}, "job": {"pinned": False}} | SHARED,
        None,
    ),
    "claim on a pinned job": (CLAIMING, "conflicting-keys"),
    "claim on a scheduled job": (CLAIMING | {"mode": NOVOLUME}, None),
    "hooks in plain mode": (
        {"mode": "plain", "gpu": 1, "env": OWN_HOOKS | {REQUIRE: True}},
        "gpu-on-runner",
    ),
    "jobs on the runner itself": (
        ONE_GPU | {"env": {REQUIRE: False}, "tolerate": "nvidia.com/gpu"},
        None,
    ),
    "host path for work": (work(hostPath={"path": "/w"}), "conflicting-keys"),
    "another claim for work": (CLAIM, "conflicting-keys"),
    "that claim named to the hooks": (
        CLAIM | {"env": {"ACTIONS_RUNNER_CLAIM_NAME": "shared"}},
        None,
    ),
    "other hooks": (work(emptyDir={}) | {"env": OWN_HOOKS}, None),
    "init container with a volume": (init("warm"), None),
    "fs-init written out": (init("fs-init") | {"mode": NOVOLUME}, None),
    "second work volume": ({"job": work(emptyDir={})}, "invalid-pod"),
    "second job container": (
        {"job": pod(containers=[{"name": "job", "image": "a"}])},
        "invalid-pod",
    ),
    "mount over the hooks'": (mounting("work", "/__w"), "invalid-pod"),
    "mount of the hooks' volume": (mounting("externals", "/e") | {"mode": NOVOLUME}, None),
    "mount of a volume that 0.7 lacks": (mounting("externals", "/e"), "invalid-pod"),
}


@pytest.mark.parametrize("name", BY_HAND)
def test_by_hand(name):
    keys, rule = BY_HAND[name]
    assert errors(runner(**keys)) == ([rule] if rule else [])


def test_koordinator_amounts_on_a_pinned_job_are_refused():
    amounts = {"resources": {"limits": {"koordinator.sh/gpu": 50}}}
    pools = {"a": gpus("l4", allocator="koordinator", taints=[])}
    result = runner(pools, job=amounts | pod(schedulerName="koord-scheduler"))
    assert errors(result) == ["conflicting-keys"]


ONE_POD = {"accessModes": ["ReadWriteOncePod"]}
SIZED_CLAIM = {"spec": ONE_POD | {"resources": {"requests": {"storage": "1Gi"}}}}
POD_NAME = "ACTIONS_RUNNER_POD_NAME"
NO_TOKEN = pod(automountServiceAccountToken=False)
VOLUME_HOOKS = {
    "mode": NOVOLUME,
    "env": {"ACTIONS_RUNNER_CONTAINER_HOOKS": "/home/runner/k8s/index.js"},
}


@pytest.mark.parametrize(
    ("keys", "rule"),
    [
        (NO_TOKEN, "failing-hooks"),
        (NO_TOKEN | {"mode": NOVOLUME}, "failing-hooks"),
        (NO_TOKEN | {"env": {"KUBECONFIG": "/etc/config"}}, None),
        (NO_TOKEN | {"env": OWN_HOOKS}, None),
        ({"job": NO_TOKEN}, None),
        ({"workVolume": ONE_POD}, "conflicting-keys"),
        (work(ephemeral={"volumeClaimTemplate": SIZED_CLAIM}), "conflicting-keys"),
        ({"workVolume": ONE_POD, "env": {REQUIRE: False}}, "failing-hooks"),
        ({"env": {POD_NAME: "foo"}}, "conflicting-keys"),
        ({"env": {POD_NAME: "$(MY_POD)"}}, None),
        ({"env": {POD_NAME: "foo"}, "mode": NOVOLUME}, "failing-hooks"),
        ({"env": {POD_NAME: "foo"}, "mode": NOVOLUME, "max": 1}, None),
        (VOLUME_HOOKS, "conflicting-keys"),
        (VOLUME_HOOKS | {"image": "example.com/runner:1"}, "failing-hooks"),
    ],
)
def test_settings_under_which_the_hooks_fail(keys, rule):
    found = set(rules(runner({"cpu": CPU}, **keys))) - {"work-volume-owner"}
    assert found == ({rule} if rule else set())
