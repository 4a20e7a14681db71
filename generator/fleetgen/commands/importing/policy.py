"""Puts the imported parts together as one policy."""

from collections.abc import Sequence
from pathlib import Path

from fleetgen.commands.importing.cluster import cluster_keys
from fleetgen.commands.importing.importer import Importer
from fleetgen.commands.importing.log import Log
from fleetgen.commands.importing.pools import describe_nodes
from fleetgen.commands.importing.text import policy_text
from fleetgen.commands.importing.verify import verify
from fleetgen.core.data import Json
from fleetgen.core.findings import Unavailable
from fleetgen.core.source import Node
from fleetgen.pipeline import Registry
from fleetgen.scheduling.requirements import selected_labels


def import_policy(
    importers: Sequence[Importer],
    nodes: Sequence[Node],
    cluster_name: str,
    destination: Path,
    registry: Registry,
    log: Log,
) -> str:
    """`destination` is where the policy will be saved, which the paths of manifests start from."""
    found = [each for each in importers if each.read()]
    pods = [pod for each in importers for pod in each.read_pods()]
    if not (found or nodes):
        names = ", ".join(each.input_name for each in importers)
        raise Unavailable("\n  ".join([f"found no {names} or Node", *log.lines]))

    described = describe_nodes(nodes, selected_labels(pods), registry, log)
    for each in found:
        described = each.adjust_nodes(described, is_alone=len(found) == 1)
    cluster = cluster_keys(described, registry)
    for each in found:
        cluster = each.extend_cluster(cluster)
    policy: Json = {"gpuTypes": described.gpu_types, "clusters": {cluster_name: cluster}}
    for each in found:
        policy = each.extend_policy(policy)

    text = policy_text(policy)
    verify(text, found, nodes, registry, log)
    saved = policy
    for each in found:
        saved = each.relocate(saved, destination)
        each.finish(destination)
    return text if saved is policy else policy_text(saved)
