"""The ConfigMaps among the input, in which a runner's hooks may find the job pod's template."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from fleetgen.commands.importing.credentials import Scrubber
from fleetgen.commands.importing.wrappers import parsed
from fleetgen.core.findings import Refusal
from fleetgen.core.source import Node, Position


@dataclass(frozen=True, eq=False)
class ConfigMap:
    name: str | None
    namespace: str | None
    position: Position
    keys: frozenset[str]
    templates: Mapping[str, Node | None]  # None for one that seems to hold a credential


def pod_templates(document: Node) -> dict[str, Node]:
    """The entries of a ConfigMap that are pod templates, parsed."""
    found = {}
    for key, node in document.child("data").entries.items():
        with suppress(Refusal):  # a ConfigMap may hold any text
            found[key] = parsed(node)
    return {key: node for key, node in found.items() if node.entries.keys() & {"spec", "metadata"}}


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
