"""Versions of Kubernetes and of the charts, and feature gates."""

import pytest

from tests.support import build, errors, policy, rules


def on(version, *gates, **keys):
    return {"provider": "generic", "kubernetes": version, "featureGates": list(gates)} | keys


@pytest.mark.parametrize(
    ("cluster", "found"),
    [
        (on("1.34", "ImageVolume"), []),
        (on("1.36", "ImageVolume"), []),
        (on("1.30", "ImageVolume"), ["unsupported-version"]),
        (on("1.34", "ImageVolume=true"), ["invalid-value"]),
        (on("1.34", "MemoryQoS"), ["unknown-feature-gate"]),
    ],
)
def test_feature_gates_are_checked(cluster, found):
    assert rules(build(policy({}, cluster))) == found


def test_a_misspelt_gate_gets_a_suggestion():
    [finding] = build(policy({}, on("1.34", "DraExtendedResources"))).findings
    assert finding.fix == "did you mean `DRAExtendedResource`?"


def test_a_gate_allows_sidecars_before_they_are_the_default():
    def found(cluster):
        return errors(build(policy(cluster=cluster, runners={"ci": {"mode": "dind"}})))

    assert found(on("1.28")) == ["unsupported-version"]
    assert found(on("1.28", "SidecarContainers")) == []
