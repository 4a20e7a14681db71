"""A pod template, with the source of each of its values."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from fleetgen.core.data import Json, KeyPath
from fleetgen.core.source import Node, Position
from fleetgen.pods.shape import shaped
from fleetgen.policy.merge import over_defaults, settle


class Role(StrEnum):
    WORKLOAD = "workload"
    RUNNER = "runner"
    JOB = "job"  # the second pod of ARC's kubernetes modes
    LISTENER = "listener"
    LEGACY = "runner-deployment"


JOB_CONTAINER = "$job"
_MAIN_CONTAINERS = {
    Role.WORKLOAD: "main",
    Role.RUNNER: "runner",
    Role.JOB: JOB_CONTAINER,
    Role.LISTENER: "listener",
    Role.LEGACY: "runner",
}


@dataclass(frozen=True)
class Pod:
    """Placement only appends to `template`, so a path into it is also a path into `source`."""

    role: Role
    template: Json
    source: Node

    @staticmethod
    def build(role: Role, defaults: Node, *layers: Node | None) -> "Pod":
        source = defaults
        for layer in filter(None, layers):
            source = over_defaults(source, layer)
        source = settle(source)
        if "spec" not in source.entries:  # an empty `spec:` must not take the main container along
            source = source.with_entries({"spec": settle(defaults.child("spec"))})
        return Pod(role, shaped(source, "V1PodTemplateSpec"), source)

    @property
    def spec(self) -> Json:
        spec: Json = self.template["spec"]
        return spec

    @property
    def main_name(self) -> str:
        return _MAIN_CONTAINERS[self.role]

    @property
    def main(self) -> Json:
        return next((c for c in self.spec["containers"] if c["name"] == self.main_name), {})

    def at(self, *path: str | int) -> Position:
        return self.source.at(*path)

    def containers(self) -> Iterator[tuple[KeyPath, Json]]:
        for kind in ("initContainers", "containers"):
            for index, container in enumerate(self.spec.get(kind, ())):
                yield ("spec", kind, index), container


def env_value(container: Json, name: str) -> tuple[int, Json] | None:
    """The index and entry of a variable. If it is given twice, the last one wins."""
    found = [
        (i, entry) for i, entry in enumerate(container.get("env", ())) if entry["name"] == name
    ]
    return found[-1] if found else None
