"""The tolerations that a cloud provider's admission controllers add to a pod."""

from collections.abc import Iterator
from dataclasses import replace

from fleetgen.core.data import Json
from fleetgen.inventory.pool import Claim
from fleetgen.inventory.provider import Provider
from fleetgen.scheduling.requirements import PodRequirements


def as_admitted(
    spec: Json, claim: Claim | None, provider: Provider, tolerates_assumed_taints: bool = False
) -> PodRequirements:
    """Return a pod's requirements, with the tolerations that the provider adds at admission."""
    needs = PodRequirements.of(spec, claim, tolerates_assumed_taints)
    added = [
        {"key": key, "operator": "Exists", "effect": "NoSchedule"}
        for key in _added_taint_keys(spec, needs, provider)
    ]
    return replace(needs, tolerations=(*needs.tolerations, *added)) if added else needs


def admitted_taint_keys(spec: Json, provider: Provider) -> Iterator[str]:
    """Yield the keys of the taints for which the provider adds a toleration to this pod."""
    return _added_taint_keys(spec, PodRequirements.of(spec), provider)


def _added_taint_keys(spec: Json, needs: PodRequirements, provider: Provider) -> Iterator[str]:
    if provider.tolerates_resources:
        yield from (name for name in needs.requests if "/" in name and "kubernetes.io/" not in name)
    selected = {
        (label.key, *label.values) for label in needs.required_labels if label.operator == "In"
    }
    for added in provider.added_taints:
        by_class = added.runtime_class and added.runtime_class == spec.get("runtimeClassName")
        if by_class or added.selector in selected:
            yield added.taint.key
