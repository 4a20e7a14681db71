"""What a rendered pod requires of a node, as the scheduler reads the pod spec."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, product
from typing import NamedTuple

from fleetgen.core.data import Json, dig, unique
from fleetgen.core.frozen import FrozenDict
from fleetgen.inventory.pool import Claim, NodeShape
from fleetgen.inventory.vocabulary import HOSTNAME, ZONE
from fleetgen.kube.quantity import ONE, amount
from fleetgen.kube.taint import Taint
from fleetgen.scheduling.selectors import Requirement, Term, by_key, parse_term, term_json

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class Toleration(NamedTuple):
    key: str  # empty for any
    value: str | None  # None for any
    effect: str  # empty for any

    @staticmethod
    def of(data: Json) -> "Toleration":
        value = None if data.get("operator") == "Exists" else data.get("value", "")
        return Toleration(data.get("key", ""), value, data.get("effect", ""))

    def covers(self, taint: Taint) -> bool:
        """Return whether this toleration tolerates the taint."""
        return (
            self.key in ("", taint.key)
            and self.value in (None, taint.value)
            and self.effect in ("", taint.effect)
        )


@dataclass(frozen=True)
class PodRequirements:
    requests: Mapping[str, int]
    tolerations: tuple[Json, ...]
    node_selector: Term
    required: tuple[tuple[Term, ...], ...]  # each inner tuple needs one matching term
    preferred: tuple[tuple[int, Term], ...]
    host_ports: frozenset[tuple[str, int]]  # each with its protocol
    claim: Claim | None
    # Set while placement is planned, to treat assumed taints as tolerated. Node affinity must not
    # rely on a taint that the policy does not state.
    tolerates_assumed_taints: bool = False
    # Extended resources of pods that bypass the scheduler, which therefore creates no DRA claim.
    unscheduled: frozenset[str] = frozenset()

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((*self.requests.items(), self.tolerated, self.node_selector, self.required))

    @staticmethod
    def of(
        spec: Json, claim: Claim | None = None, tolerates_assumed_taints: bool = False
    ) -> "PodRequirements":
        affinity = dig(spec, "affinity", "nodeAffinity", default={})
        required = []
        if REQUIRED in affinity:
            terms = map(parse_term, affinity[REQUIRED].get("nodeSelectorTerms", ()))
            required = [tuple(term for term in terms if term is not None)]
        requests = pod_requests(spec)
        return PodRequirements(
            requests=requests,
            tolerations=tuple(spec.get("tolerations", ())),
            node_selector=tuple(
                Requirement(k, "In", (v,)) for k, v in spec.get("nodeSelector", {}).items()
            ),
            required=tuple(required),
            preferred=tuple(
                (item["weight"], term)
                for item in affinity.get(PREFERRED, ())
                if (term := parse_term(item["preference"]))
            ),
            host_ports=_host_ports(spec),
            claim=claim,
            tolerates_assumed_taints=tolerates_assumed_taints,
            unscheduled=_extended(requests if spec.get("nodeName") else ()),
        )

    @property
    def shares_one_claim(self) -> bool:
        """Return whether all pods of the runner or workload share one DRA claim, and so one GPU."""
        return bool(self.claim and self.claim.shared)

    def with_colocated(self, guest: "PodRequirements") -> "PodRequirements":
        """Return the combined requirements of this pod and a second pod pinned to its node.

        The second pod's selectors count too, because the kubelet checks them.
        """
        names = sorted({*self.requests, *guest.requests})
        return replace(
            self,
            requests={n: self.requests.get(n, 0) + guest.requests.get(n, 0) for n in names},
            node_selector=tuple(unique([*self.node_selector, *guest.node_selector])),
            required=tuple(unique([*self.required, *guest.required])),
            host_ports=self.host_ports | guest.host_ports,
            claim=self.claim or guest.claim,
            unscheduled=self.unscheduled | _extended(guest.requests),
        )

    def available(self, name: str, shape: NodeShape) -> int | None:
        """Return how much of a resource an empty node has for this pod, or None if it has none."""
        if name in shape.allocatable or name in self.unscheduled:
            return shape.allocatable.get(name)
        return shape.dra_resources.get(name)

    def served_by_dra(self, shape: NodeShape) -> list[str]:
        """Return the requested resources that this node shape provides only through DRA.

        The scheduler creates a ResourceClaim for these resources.
        """
        mapped = (name for name in shape.dra_resources if name not in shape.allocatable)
        return [name for name in mapped if name in self.requests and name not in self.unscheduled]

    @property
    def required_labels(self) -> list[Requirement]:
        """Return every label requirement in the `nodeSelector` and the required node affinity."""
        return [
            *self.node_selector,
            *(requirement for terms in self.required for term in terms for requirement in term),
        ]

    @cached_property
    def ways_to_match(self) -> tuple[tuple[Term, ...], ...]:
        """Return every combination of the `nodeSelector` with one term of each required affinity.

        The requirements of each combination are grouped by label key.
        """
        ways = (tuple(chain(self.node_selector, *terms)) for terms in product(*self.required))
        return tuple(map(by_key, ways))

    @cached_property
    def tolerated(self) -> tuple[Toleration, ...]:
        return tuple(map(Toleration.of, self.tolerations))

    @cached_property
    def selects_zones(self) -> bool:
        return any(requirement.key == ZONE for requirement in self.required_labels)

    @cached_property
    def prefers_zones(self) -> bool:
        return any(requirement.key == ZONE for _, term in self.preferred for requirement in term)

    @property
    def most_nodes(self) -> int | None:
        """Return how many nodes the pod selects by hostname, or None if it may use others."""
        counts = []
        for terms in ((self.node_selector,), *self.required):
            named = [
                [requirement.values for requirement in t if requirement[:2] == (HOSTNAME, "In")]
                for t in terms
            ]
            if all(named):
                counts.append(len({name for lists in named for name in lists[0]}))
        return min(counts, default=None)


def requiring(*terms: Iterable[Requirement]) -> Json:
    """Build an `affinity` that requires a node to match at least one of the terms."""
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(map(term_json, terms))}}}


def selected_labels(pods: Iterable[Json | None]) -> set[str]:
    """Return the node label keys that these pod templates require or prefer.

    The templates need not be valid.
    """
    keys = set()
    for pod in pods:
        affinity = dig(pod, "spec", "affinity", "nodeAffinity", default={})
        terms = dig(affinity, REQUIRED, "nodeSelectorTerms", default=[])
        terms = terms + [
            preferred.get("preference", {}) for preferred in affinity.get(PREFERRED, ())
        ]
        keys |= {e.get("key", "") for term in terms for e in term.get("matchExpressions", ())}
        keys |= dig(pod, "spec", "nodeSelector", default={}).keys()
    return keys


def is_sidecar(init_container: Json) -> bool:
    return init_container.get("restartPolicy") == "Always"


def long_lived(spec: Json) -> Iterable[Json]:
    """Return the containers that run for the pod's whole life: sidecars and regular containers."""
    return [*filter(is_sidecar, spec.get("initContainers", ())), *spec.get("containers", ())]


def container_requests(container: Json) -> Mapping[str, int]:
    """Return a container's requests. A limit without a request also counts as the request."""
    resources = container.get("resources", {})
    stated = resources.get("limits", {}) | resources.get("requests", {})
    return FrozenDict({name: amount(text) for name, text in stated.items()})


def pod_requests(spec: Json) -> dict[str, int]:
    """Return the effective requests that the scheduler reserves for a pod.

    They are the sum over containers and sidecars, or the peak during init containers if that is
    higher.
    """
    total: dict[str, int] = {}
    start_up: dict[str, int] = {}
    for kind in ("initContainers", "containers"):
        for container in spec.get(kind, ()):
            for name, asked in container_requests(container).items():
                if kind == "containers" or is_sidecar(container):
                    total[name] = total.get(name, 0) + asked
                else:
                    start_up[name] = max(start_up.get(name, 0), total.get(name, 0) + asked)
    total |= {name: asked for name, asked in start_up.items() if asked > total.get(name, 0)}
    for name, text in dig(spec, "resources", "limits", default={}).items():
        total.setdefault(name, amount(text))
    for name, text in dig(spec, "resources", "requests", default={}).items():
        total[name] = amount(text)
    for name, text in spec.get("overhead", {}).items():
        total[name] = total.get(name, 0) + amount(text)
    # Only CPU is counted in thousandths.
    return {k: n if k == "cpu" else -(-n // ONE) * ONE for k, n in sorted(total.items()) if n}


def _extended(names: Iterable[str]) -> frozenset[str]:
    return frozenset(name for name in names if "/" in name)


def _host_ports(spec: Json) -> frozenset[tuple[str, int]]:
    key = "containerPort" if spec.get("hostNetwork") else "hostPort"
    ports = (port for container in long_lived(spec) for port in container.get("ports", ()))
    return frozenset((port.get("protocol", "TCP"), port[key]) for port in ports if port.get(key))
