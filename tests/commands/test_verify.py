"""`fleetgen verify`, as far as it gets without an API server."""

import json
from pathlib import Path

import pytest

from fleetgen.commands.verify.given import read_given
from fleetgen.commands.verify.trials import trials_of
from fleetgen.integrations import registry
from tests.support import build, job, policy


@pytest.fixture
def verify(fleetgen, write_policy):
    write_policy(policy(workloads=job()))
    return lambda *options: fleetgen("verify", "--bin-dir", "nowhere", *options)


def test_without_the_programs_it_says_how_to_get_them(verify):
    result = verify()
    assert result.exit_code == 2
    assert "cannot find etcd, kube-apiserver in nowhere" in result.stderr
    assert "make tools" in result.stderr


def test_a_policy_with_errors_gets_lints_findings(verify, write_policy):
    write_policy(policy(workloads=job(gpu=99)))
    result = verify("--format=json")
    assert result.exit_code == 1
    assert [each["rule"] for each in json.loads(result.stdout)["findings"]] == ["no-fit"]


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (None, 2, "given.yaml"),
        (b"", 2, "no Kubernetes object in given.yaml"),
        (b"\x00\xff\xfe", 1, "given.yaml:1:"),
        (b"kind: Namespace\nmetadata: {name: [", 1, "given.yaml:2:"),
        (b"just words", 1, "given.yaml:1:1: error[invalid-value]: this is not a Kubernetes object"),
        (b"kind: List\nitems:\n- 7", 1, "given.yaml:3:3"),
    ],
)
def test_a_bad_file_gets_a_clear_error(content, code, words, verify):
    if content is not None:
        Path("given.yaml").write_bytes(content)
    result = verify("--with", "given.yaml")
    assert (result.exit_code, words in result.output) == (code, True), result.output


def test_an_empty_folder_is_refused(verify):
    Path("rules").mkdir()
    assert "rules holds no YAML or JSON file" in verify("--with", "rules").stderr


def test_nothing_is_loaded_that_would_make_the_server_call_out(tmp_path):
    callers = ["APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"]
    objects = [
        *({"apiVersion": "a/v1", "kind": kind} for kind in callers),
        *(
            {"kind": "ValidatingAdmissionPolicy", "spec": {"paramKind": {"kind": k}}}
            for k in callers
        ),
        {"kind": "CustomResourceDefinition", "spec": {"conversion": {"strategy": "Webhook"}}},
    ]
    items = [each | {"metadata": {"name": f"n{i}"}} for i, each in enumerate(objects)]
    (tmp_path / "dump.json").write_text(json.dumps({"kind": "List", "items": items}))
    loaded, ignored = read_given([str(tmp_path)])
    assert ignored == callers
    assert [each.kind for each in loaded] == [
        "CustomResourceDefinition",
        *["ValidatingAdmissionPolicy"] * 3,
    ]
    assert loaded[0].body["spec"] == {}


def test_each_pod_has_the_account_and_the_owner_that_it_would_really_get():
    runners = {
        "plain": {},
        "hooks": {"mode": "kubernetes"},
        "own": {"pod": {"spec": {"serviceAccountName": "mine"}}},
        "old": {"formats": "runner-deployment", "max": 1},
    }
    workloads = {
        kind.lower(): {"image": "a", "kind": kind} for kind in ("Job", "Deployment", "Pod")
    }
    plugin = {"devicePlugin": {"install": "daemonset"}}
    [tree] = build(policy(cluster=plugin, runners=runners, workloads=workloads)).trees.values()
    found = {
        subject: [body["spec"]["serviceAccountName"]]
        + [owner["kind"] for owner in body["metadata"].get("ownerReferences", ())]
        for subject, body, *_ in trials_of(tree, registry())
        if body["kind"] == "Pod"
    }
    expected = {
        'the runner pod of runner "plain"': ["plain-gha-rs-no-permission", "EphemeralRunner"],
        'the runner pod of runner "hooks"': ["hooks-gha-rs-kube-mode", "EphemeralRunner"],
        'the runner pod of runner "own"': ["mine", "EphemeralRunner"],
        'the listener of runner "own"': ["own-00000000-listener", "AutoscalingListener"],
        'the job pod of runner "hooks"': ["default"],
        'the RunnerDeployment\'s pod of runner "old"': ["default", "Runner"],
        'the pod of workload "job"': ["default", "Job"],
        'the pod of workload "deployment"': ["default", "ReplicaSet"],
        'the pod of workload "pod"': ["default"],
        'the pod of DaemonSet "nvidia-device-plugin-unshared"': ["default", "DaemonSet"],
    }
    assert {subject: found[subject] for subject in expected} == expected
