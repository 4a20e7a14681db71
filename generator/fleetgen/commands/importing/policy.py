"""Puts the imported parts together as one policy."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from fleetgen.commands.importing.cluster import cluster_keys
from fleetgen.commands.importing.log import Log
from fleetgen.commands.importing.patches import patch_to
from fleetgen.commands.importing.pools import describe_nodes
from fleetgen.commands.importing.sources import Sources
from fleetgen.commands.importing.suggestions import suggest_for_runner
from fleetgen.commands.importing.text import policy_text
from fleetgen.commands.importing.verify import first_difference, verify
from fleetgen.core.data import Json, dig, present
from fleetgen.core.findings import Unavailable
from fleetgen.integrations.arc.importer.github import with_github_settings
from fleetgen.integrations.arc.importer.jobs import read_jobs, with_jobs
from fleetgen.integrations.arc.importer.profiles import with_profiles
from fleetgen.integrations.arc.importer.runner import Runner, policy_entry, with_shorthands
from fleetgen.integrations.arc.importer.runner_deployments import read_runner_deployments
from fleetgen.integrations.arc.importer.scale_sets import read_scale_set
from fleetgen.integrations.karpenter.importer.node_pools import with_node_pools
from fleetgen.integrations.nvidia.importer.plugin import read_plugin
from fleetgen.integrations.workloads.importer import named, report_paths, workload_entries
from fleetgen.policy.arc import Arc
from fleetgen.scheduling.requirements import selected_labels

_ARC_DEFAULTS = {
    "version": Arc.model_fields["version"].default,
    "namespace": Arc.model_fields["namespace"].default,
    "controller": {"install": False},
}


def import_policy(sources: Sources, cluster_name: str, destination: Path, log: Log) -> str:
    """`destination` is where the policy will be saved, which the paths of manifests start from."""
    runners, plugin = _runners(sources, log), read_plugin(sources, log)
    jobs = read_jobs(runners, sources.config_maps, log)
    node_pools = list(sources.node_pools.values())
    if not (runners or plugin or sources.nodes or sources.manifests or node_pools):
        raise Unavailable(
            "\n  ".join(
                [
                    "found no runner values, plugin config, object with pods, NodePool or Node",
                    *log.lines,
                ]
            )
        )
    pods = [pod for each in (*runners, *(job.runner for job in jobs)) for pod in _pods_of(each)]
    selected = selected_labels(
        [*pods, *(pod for each in sources.manifests for pod in each.templates)]
    )
    described = describe_nodes(sources.nodes, selected, log)
    cluster = cluster_keys(described, plugin, bool(runners or sources.manifests or node_pools), log)
    cluster = with_node_pools(cluster, node_pools, log)
    nodes = {"gpuTypes": described.gpu_types, "clusters": {cluster_name: cluster}}
    runners = with_jobs(
        runners, jobs, lambda some: first_difference(_text(some, nodes, Log()), some), log
    )
    manifests = named(sources.manifests, (runner.name for runner in runners), log)
    text = _text(runners, nodes, log, workload_entries(manifests, destination.parent))
    tried = _text(runners, nodes, Log(), workload_entries(manifests, None)) if manifests else text
    verify(tried, runners, plugin, sources.nodes, log, node_pools)
    for runner in runners:
        suggest_for_runner(runner, log)
    report_paths(sources.manifests, destination, log)
    return text


def _text(runners: Sequence[Runner], nodes: Json, log: Log, workloads: Json | None = None) -> str:
    """The policy of these runners. `nodes` has its `gpuTypes` and `clusters`."""
    arc = _shared_arc(runners, log) if runners else {}
    profiles, entries = with_profiles({runner.name: _entry(runner, arc) for runner in runners})
    return policy_text(
        {
            "arc": arc,
            **nodes,
            "profiles": {name: with_shorthands(layer) for name, layer in profiles.items()},
            "runners": {name: with_shorthands(layer) for name, layer in entries.items()},
            "workloads": workloads,
        }
    )


def _runners(sources: Sources, log: Log) -> list[Runner]:
    found = [read_scale_set(values, log) for values in sources.scale_sets]
    found += read_runner_deployments(sources.runner_deployments, sources.autoscalers, log)
    runners: dict[str, Runner] = {}
    for runner in found:
        if (first := runners.setdefault(runner.name, runner)) is not runner:
            message = (
                f'{first.position} also defines "{runner.name}"; import each cluster by itself'
            )
            log.loss(runner.position, message)
    return [with_github_settings(runner, log) for runner in runners.values()]


def _pods_of(runner: Runner) -> list[Json | None]:
    listener = dig(runner.settings, "values", "listenerTemplate")
    return [runner.pod, listener, dig(runner.settings, "job", "pod")]


def _shared_arc(runners: Sequence[Runner], log: Log) -> Json:
    """The most common value of each setting. Defaults are written out, for the user to check."""
    arc: Json = {}
    for key in Arc.known_keys():
        values = {repr(v): v for r in runners if (v := r.arc.get(key)) is not None}
        votes = Counter(repr(r.arc[key]) for r in runners if key in r.arc)
        arc[key] = values[votes.most_common(1)[0][0]] if votes else _ARC_DEFAULTS.get(key)
        if not votes and key in ("version", "namespace"):
            log.note(
                runners[0].position,
                f"the files do not give arc.{key}; set it to yours, if not {arc[key]}",
            )
    return present(arc)


def _entry(runner: Runner, shared_arc: Json) -> Json:
    unstated = {key: value for key, value in shared_arc.items() if key in _ARC_DEFAULTS}
    own = patch_to(shared_arc, unstated | runner.arc)
    return present(policy_entry(runner) | {"arc": own})
