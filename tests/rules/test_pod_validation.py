"""The common classes of invalid pods, which `lint` refuses without a server."""

import pytest
import yaml

from tests.mutants import PODS, policy_of
from tests.support import PREFERRED, REQUIRED, build, errors, job, policy

SOFT_TERM = "{weight: 1, podAffinityTerm: {topologyKey: a b}}"


def container(text):
    return f"containers: [{{name: main, {text}}}]"


def volume(text):
    return f"volumes: [{{name: a, {text}}}]"


def test_the_varied_pods_are_valid():
    assert errors(build(policy_of(PODS.values()))) == []


@pytest.mark.parametrize(
    ("spec", "wrong"),
    [
        (volume("persistentVolumeClaim: {claimName: ''}"), "claimName: ''"),
        (volume("hostPath: {path: /a/../b}"), "path: /a/../b"),
        (volume("nfs: {server: a, path: b}"), "path: b"),
        (volume("csi: {driver: a_b}"), "driver: a_b"),
        (volume("configMap: {name: a, items: [{key: a, path: ../a}]}"), "path: ../a"),
        (volume("secret: {secretName: a, items: [{key: a, path: a, mode: 999}]}"), "mode: 999"),
        (
            volume(
                "projected: {sources: [{serviceAccountToken: {path: a, expirationSeconds: 5}}]}"
            ),
            "expirationSeconds: 5",
        ),
        (
            volume("downwardAPI: {items: [{path: a, fieldRef: {fieldPath: spec.nodeName}}]}"),
            "fieldRef:",
        ),
        (volume("ephemeral: {}"), "ephemeral: {}"),
        (container("livenessProbe: {httpGet: {port: 70000}}"), "port: 70000"),
        (container("readinessProbe: {tcpSocket: {port: '80'}}"), "port: '80'"),
        (container("startupProbe: {grpc: {port: 1}, periodSeconds: -1}"), "periodSeconds: -1"),
        (container("env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: a/b}}}]"), "key: a/b"),
        (f"affinity: {{podAffinity: {{{REQUIRED}: [{{topologyKey: ''}}]}}}}", "topologyKey: ''"),
        (
            f"affinity: {{podAntiAffinity: {{{PREFERRED}: [{SOFT_TERM}]}}}}",
            "topologyKey: a b",
        ),
        ("hostAliases: [{ip: a}]", "ip: a"),
    ],
)
def test_it_is_refused_at_its_line(spec, wrong):
    pod = yaml.safe_load(yaml.safe_dump({"spec": yaml.safe_load(spec)}))
    text = policy(workloads=job(pod=pod))
    [finding] = (each for each in build(text).findings if each.is_error)
    line = text.splitlines()[finding.position.line - 1].strip()
    assert (finding.rule.name, line.removeprefix("- ")) == ("invalid-pod", wrong)


def test_a_work_volume_is_checked_as_any_claim():
    runners = {"ci": {"mode": "kubernetes", "workVolume": {"accessModes": []}}}
    assert errors(build(policy(runners=runners))) == ["invalid-value"]
