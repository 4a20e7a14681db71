"""`lint` and `verify` against the API server's own verdict on pods with one field changed."""

import json

import pytest

from fleetgen.commands.control_plane.api import Rejected
from fleetgen.kube.privileges import is_privileged
from tests.e2e.support import as_pod
from tests.mutants import PODS, indexes_of, mutants, policy_of
from tests.support import build

pytestmark = pytest.mark.e2e
# The server takes these, but its own models do not, or the kubelet or scheduler cannot use them.
STRICTER = ("is required", "cannot name an image", "`Gt` needs exactly one whole number")


def is_refused(cluster, template, namespace="default"):
    pod = as_pod(template, "mutant")
    pod["metadata"]["namespace"] = namespace
    try:
        cluster.api.create(pod, dryRun="All", fieldValidation="Strict")
    except Rejected:
        return True
    return False


def test_the_pods_that_we_call_privileged_are_those_that_baseline_refuses(cluster):
    labels = {"pod-security.kubernetes.io/enforce": "baseline"}
    cluster.api.create(
        {
            "apiVersion": "v1",
            "kind": "Namespace",
            "metadata": {"name": "baseline", "labels": labels},
        }
    )
    main = {"name": "main", "image": "a"}
    contexts = [
        {"capabilities": {"add": ["SYS_ADMIN"]}},
        {"seccompProfile": {"type": "Unconfined"}},
        {"appArmorProfile": {"type": "Unconfined"}},
        {"seLinuxOptions": {"user": "root"}},
    ]
    more = [
        *({"containers": [main | {"securityContext": each}]} for each in contexts),
        *({"containers": [main], key: True} for key in ("hostNetwork", "hostPID", "hostIPC")),
        {"containers": [main | {"livenessProbe": {"tcpSocket": {"host": "a", "port": 1}}}]},
    ]
    pods = mutants() | {str(spec): {"spec": spec} for spec in more}
    valid = {name: pod for name, pod in pods.items() if not is_refused(cluster, pod)}
    refused = {name for name, pod in valid.items() if is_refused(cluster, pod, "baseline")}
    assert 100 < len(refused) < len(valid) - 100
    assert {name for name, pod in valid.items() if is_privileged(pod)} == refused


def test_lint_catches_nearly_all_refusals_and_verify_the_rest(
    cluster, start_fleetgen, write_policy
):
    assert [name for name, template in PODS.items() if is_refused(cluster, template)] == []
    pods = mutants()
    names = list(pods)
    refused = {name for name in names if is_refused(cluster, pods[name])}
    errors = [each for each in build(policy_of(pods.values())).findings if each.is_error]
    caught = {names[index] for index in indexes_of(each.position.line for each in errors)}
    print(f"lint catches {len(refused & caught)} of {len(refused)} refusals, in {len(pods)} pods")

    assert len(refused) > 800
    assert len(refused & caught) >= 0.95 * len(refused), sorted(refused - caught)
    plain = (each.position.line for each in errors if not any(x in each.message for x in STRICTER))
    assert {names[index] for index in indexes_of(plain)} - refused == set()

    rest = [name for name in names if name not in caught]
    process = start_fleetgen(
        "verify", "--format=json", "-f", write_policy(policy_of(map(pods.get, rest)))
    )
    findings = json.loads(process.communicate(timeout=600)[0])["findings"]
    assert {each["rule"] for each in findings} == {"refused-by-server"}
    assert {
        rest[index] for index in indexes_of(each["line"] for each in findings)
    } == refused - caught
