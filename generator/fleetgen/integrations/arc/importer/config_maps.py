"""The ConfigMaps among the input, in which a runner's hooks may find the job pod's template."""

from collections.abc import Mapping
from dataclasses import dataclass

from fleetgen.commands.importing.credentials import Scrubber
from fleetgen.commands.importing.wrappers import pod_templates
from fleetgen.core.source import Node, Position


@dataclass(frozen=True, eq=False)
class ConfigMap:
    name: str | None
    namespace: str | None
    position: Position
    keys: frozenset[str]
    templates: Mapping[str, Node | None]  # None for one that seems to hold a credential


def read_config_map(document: Node, scrubber: Scrubber | None) -> ConfigMap:
    """`scrubber` is None for one that fleetgen rendered."""
    metadata = document.child("metadata")
    namespace = metadata.child("namespace")
    return ConfigMap(
        metadata.child("name").text,
        (scrubber.scrub(namespace) if scrubber else namespace).text,
        document.position,
        frozenset([*document.child("data").entries, *document.child("binaryData").entries]),
        {
            key: node if not scrubber or scrubber.is_clean(node) else None
            for key, node in pod_templates(document).items()
        },
    )
