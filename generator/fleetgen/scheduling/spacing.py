"""A pod's hard rules on where its like may run: required anti-affinity and topology spread."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from fleetgen.core.data import Json, KeyPath, dig
from fleetgen.scheduling.requirements import REQUIRED
from fleetgen.scheduling.selectors import Requirement, parse_term

_NAMESPACE_NAME = "kubernetes.io/metadata.name"
# The controller gives these a new value with each update.
REVISION_LABELS = frozenset({"pod-template-hash", "controller-revision-hash"})


class PodLabels(NamedTuple):
    """What is known of the labels of the pods of one set."""

    namespace: str
    known: Mapping[str, str]
    alike: frozenset[str]  # all the pods have one value, which is not known
    may_be_added: Callable[[str], object]  # by a controller, and perhaps differently for each pod

    def is_unknown(self, key: str) -> bool:
        return key not in self.known and bool(key in self.alike or self.may_be_added(key))


class Spacing(NamedTuple):
    """One rule. A domain is the nodes that have the same value of `key`."""

    key: str
    path: KeyPath  # in the pod template
    counts_own_pods: bool  # its selector is known to match every pod of the set
    is_per_revision: bool  # the old pods of an update do not count against the new ones
    max_skew: int | None = None  # None for anti-affinity, which allows one pod in a domain
    min_domains: int = 1
    honors_affinity: bool = True  # whether nodes that the pod does not select are no domains
    honors_taints: bool = False

    @property
    def is_spread(self) -> bool:
        return self.max_skew is not None

    @property
    def title(self) -> str:
        return "topology spread" if self.is_spread else "pod anti-affinity"


def _hard_rules(spec: Json) -> Iterator[tuple[KeyPath, Json]]:
    for index, term in enumerate(dig(spec, "affinity", "podAntiAffinity", REQUIRED, default=())):
        yield ("spec", "affinity", "podAntiAffinity", REQUIRED, index), term
    for index, constraint in enumerate(spec.get("topologySpreadConstraints", ())):
        if constraint.get("whenUnsatisfiable") == "DoNotSchedule":
            yield ("spec", "topologySpreadConstraints", index), constraint


def topology_keys(spec: Json) -> set[str]:
    """The node labels by which a pod's hard rules count. The pod need not be valid."""
    return {rule["topologyKey"] for _, rule in _hard_rules(spec) if rule.get("topologyKey")}


def spacing_of(spec: Json, labels: PodLabels) -> Iterator[Spacing]:
    for path, rule in _hard_rules(spec):
        is_spread = "topologySpreadConstraints" in path
        is_counted = _selects_own_pods(rule, labels) and (
            _narrows(rule, labels) if is_spread else _covers_namespace(rule, labels.namespace)
        )
        yield Spacing(
            rule.get("topologyKey", ""),
            path,
            is_counted,
            is_per_revision=not REVISION_LABELS.isdisjoint(rule.get("matchLabelKeys", ())),
            max_skew=rule.get("maxSkew", 1) if is_spread else None,
            min_domains=rule.get("minDomains", 1),
            honors_affinity=rule.get("nodeAffinityPolicy") != "Ignore",
            honors_taints=rule.get("nodeTaintsPolicy") == "Honor",
        )


def _requirements(selector: Json) -> list[Requirement]:
    equal = (Requirement(k, "In", (value,)) for k, value in selector.get("matchLabels", {}).items())
    return [*equal, *(parse_term(selector) or ())]


def _has_any(labels: PodLabels, keys: Iterable[str]) -> bool:
    return any(key in labels.known or labels.is_unknown(key) for key in keys)


def _selects_own_pods(rule: Json, labels: PodLabels) -> bool:
    """A missing selector matches no pod. Keys that the pod lacks are dropped from both lists."""
    if "labelSelector" not in rule or _has_any(labels, rule.get("mismatchLabelKeys", ())):
        return False
    if any(labels.is_unknown(k) and k not in labels.alike for k in rule.get("matchLabelKeys", ())):
        return False
    return all(
        each.key in labels.alike and each.operator == "Exists"
        if labels.is_unknown(each.key)
        else each.admits(labels.known.get(each.key))
        for each in _requirements(rule["labelSelector"])
    )


def _narrows(constraint: Json, labels: PodLabels) -> bool:
    """Spread counts no pod under an empty selector, where anti-affinity counts every pod."""
    keys = constraint.get("matchLabelKeys", ())
    return bool(_requirements(constraint["labelSelector"])) or _has_any(labels, keys)


def _covers_namespace(term: Json, namespace: str) -> bool:
    if "namespaceSelector" not in term:
        return namespace in (term.get("namespaces") or [namespace])
    return namespace in term.get("namespaces", ()) or all(
        each.key == _NAMESPACE_NAME and each.admits(namespace)  # its only label that is known
        for each in _requirements(term["namespaceSelector"])
    )
