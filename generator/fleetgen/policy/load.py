"""From a policy file to a `Policy`. Each named thing is validated alone, so all errors show."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from fleetgen.core import names
from fleetgen.core.composer import defined_twice
from fleetgen.core.errors import INVALID_NAME, INVALID_VALUE, MISSING_KEY, UNKNOWN_NAME
from fleetgen.core.findings import Refusal, Report, suggest
from fleetgen.core.source import Node
from fleetgen.policy.cluster_layers import ClusterLayers
from fleetgen.policy.clusters import ClusterSpec
from fleetgen.policy.document import SECTIONS, Entry, Policy, Scenario, Settings
from fleetgen.policy.entries import Profile, RunnerSpec, WorkloadSpec
from fleetgen.policy.extends import Profiles
from fleetgen.policy.include import read_tree
from fleetgen.policy.layers import Layers
from fleetgen.policy.manifests import Manifests
from fleetgen.policy.model import Model
from fleetgen.policy.pools import GpuTypeSpec

M = TypeVar("M", bound=Model)


def load_policy(path: Path, working_folder: Path, report: Report) -> Policy:
    root = read_tree(path, report)
    if not (cluster_nodes := root.child("clusters").entries):
        message = "the policy has no clusters"
        report.add(MISSING_KEY.at(root.position, message, "add `clusters: {prod: {}}`"))
    settings = _settings(root, report)
    profiles = Profiles("profile", root.child("profiles"), Profile.parse, report)
    cluster_layers = ClusterLayers(root, profiles, report)
    clusters, defaults = {}, {}
    for name, node in cluster_nodes.items():
        with report.collecting():
            clusters[name], defaults[name] = cluster_layers.resolve(node)
        if rule := names.dns_label(name):
            report.add(
                INVALID_NAME.at(node.position, f'"{name}" cannot name a cluster', f"it {rule}")
            )
    gpu_types = _parse_all(GpuTypeSpec, root.child("gpuTypes").entries, report)
    manifests = Manifests(path, working_folder, report)
    entries = tuple(_entries(root, profiles, clusters, defaults, manifests, report))
    scenarios = _parse_all(Scenario, root.child("scenarios").entries, report)
    for scenario in scenarios.values():
        with report.collecting():
            _check_scenario_cluster(scenario, cluster_nodes)
    if len(gpu_types) < len(root.child("gpuTypes").entries):
        raise Refusal  # every pool of that type would be refused too
    declared = root.child("runners").entries.keys() | root.child("workloads").entries.keys()
    refused = frozenset(declared - {entry.name for entry in entries})
    return Policy(settings, gpu_types, clusters, entries, scenarios, refused)


def _settings(root: Node, report: Report) -> Settings:
    with report.collecting():
        return Settings.parse(root.without(*SECTIONS))
    # Already refused; carry on with defaults, to report on the other sections too.
    return Settings.parse(Node.of({"apiVersion": "fleetgen/v1", "kind": "Fleet"}, root.position))


def _parse_all(model: type[M], nodes: Mapping[str, Node], report: Report) -> dict[str, M]:
    parsed = {}
    for name, node in nodes.items():
        with report.collecting():
            parsed[name] = model.parse(node)
    return parsed


def _entries(
    root: Node,
    profiles: Profiles,
    clusters: Mapping[str, ClusterSpec],
    defaults: Mapping[str, list[Node]],
    manifests: Manifests,
    report: Report,
) -> Iterator[Entry]:
    runners, workloads = root.child("runners").entries, root.child("workloads").entries
    report.add(*(defined_twice(n, runners[n], workloads[n]) for n in workloads if n in runners))
    for model, nodes in ((RunnerSpec, runners), (WorkloadSpec, workloads)):
        layers = Layers(model, profiles, root.child("clusters").entries)
        for name, node in nodes.items():
            with report.collecting():
                node = _checked_entry(node)
                for cluster in layers.clusters_of(node):
                    with report.collecting():
                        spec = layers.resolve(node, cluster, defaults.get(cluster, ()))
                        file = spec.source.child("manifest")
                        objects = () if file.value is None else manifests.named_by(file)
                        yield Entry(
                            name, cluster, spec, node.position, clusters.get(cluster), objects
                        )


def _checked_entry(node: Node) -> Node:
    if isinstance(node.value, str | list):
        raise INVALID_VALUE.refuse(node.position, f"this cannot be {node.shape}", "make it a map")
    if "overrides" in node.entries:  # merging would skip those of other clusters
        Profile.parse(Node({"overrides": node.entries["overrides"]}, node.position))
    return Node(node.entries, node.position)


def _check_scenario_cluster(scenario: Scenario, clusters: Mapping[str, Node]) -> None:
    if scenario.cluster is None and len(clusters) > 1:
        raise MISSING_KEY.refuse(
            scenario.at(), "`cluster` is required once there are two clusters", "add `cluster`"
        )
    if (name := scenario.cluster) is not None and name not in clusters:
        raise UNKNOWN_NAME.refuse(
            scenario.at("cluster"), f'there is no cluster "{name}"', suggest(name, clusters)
        )
