"""What an entry asks of placement, checked against its cluster."""

from collections.abc import Iterator
from dataclasses import dataclass

from fleetgen.core.data import Json, present
from fleetgen.core.errors import CONFLICTING_KEYS, MISSING_KEY, UNKNOWN_NAME
from fleetgen.core.findings import Finding, refuse_any, suggest
from fleetgen.core.source import Node
from fleetgen.inventory.cluster import Cluster
from fleetgen.placement.request import Request, special_keys
from fleetgen.policy.document import Entry
from fleetgen.policy.entries import Borrow, Listener


@dataclass(frozen=True)
class Wish:
    subject: str  # for messages
    name: str  # for generated objects
    source: Node
    cluster: Cluster
    gpu: Request | None = None
    borrow: Borrow | None = None
    pools: tuple[str, ...] = ()
    tolerate: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        refuse_any(self._errors())

    @staticmethod
    def of(entry: Entry, cluster: Cluster) -> "Wish":
        spec = entry.spec
        gpu = Request.of(spec.gpu, cluster.catalogue) if spec.gpu else None
        return Wish(
            subject=str(entry),
            name=entry.object_name,
            source=spec.source,
            cluster=cluster,
            gpu=gpu,
            borrow=spec.borrow_gpu_nodes,
            pools=spec.pools,
            tolerate=spec.tolerate,
        )

    @staticmethod
    def of_listener(entry: Entry, listener: Listener, cluster: Cluster) -> "Wish":
        subject = f"the listener of {entry}"
        source, pools, tolerate = listener.source, listener.pools, listener.tolerate
        return Wish(subject, entry.object_name, source, cluster, pools=pools, tolerate=tolerate)

    def tolerations_for(self, key: str, *always: str) -> list[Json]:
        """`Exists`, as taint values vary; once for each effect that the pools give the key."""
        found = (t.effect for pool in self.cluster.pools for t in pool.taints if t.key == key)
        effects: list[str | None] = list(dict.fromkeys((*always, *found)))
        return [present({"key": key, "operator": "Exists", "effect": e}) for e in effects or [None]]

    def _errors(self) -> Iterator[Finding]:
        at, cluster = self.source.at, self.cluster
        if self.gpu and self.borrow:
            yield CONFLICTING_KEYS.at(
                at("borrowGpuNodes"),
                f"{self.subject} asks for a GPU, and `borrowGpuNodes` is for pods that need none",
                "remove one; `borrowGpuNodes: false` undoes a profile's",
            )
        pools = [pool.name for pool in cluster.pools]
        for index, name in enumerate(self.pools):
            if name not in pools:
                message = f'{cluster} has no pool "{name}"'
                yield UNKNOWN_NAME.at(at("pools", index), message, suggest(name, pools))
        taints = dict.fromkeys(taint.key for pool in cluster.pools for taint in pool.taints)
        for index, key in enumerate(self.tolerate):
            if pools and key not in taints:
                message = f'no pool of {cluster} has a taint "{key}"'
                fix = suggest(key, taints, "add it to the pool's `taints`, or remove it here")
                yield UNKNOWN_NAME.at(at("tolerate", index), message, fix)
        if self.gpu and not pools:
            keys = special_keys(self.gpu.spec)
            if self.gpu.spec.allocator in ("dra", "koordinator"):
                keys.append("allocator")
            for key in keys:
                yield MISSING_KEY.at(
                    at("gpu", key),
                    f"gpu.{key} depends on how the nodes are set up, and {cluster} has no `pools`",
                    "describe its pools",
                )
