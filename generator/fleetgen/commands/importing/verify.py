"""Renders the imported policy, and reports whatever is not as the input was."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from fleetgen.commands.drift.nodes import compare_nodes
from fleetgen.commands.drift.report import DriftReport
from fleetgen.commands.importing.log import Log
from fleetgen.commands.importing.suggestions import suggest_for_manifests
from fleetgen.commands.importing.text import SCRATCH_NAME, compile_text
from fleetgen.commands.importing.wrappers import Values
from fleetgen.core.changes import Change, compare, show_value
from fleetgen.core.data import Json
from fleetgen.core.source import Node, Position
from fleetgen.core.yaml_in import read_documents
from fleetgen.integrations.arc.importer.config_maps import read_config_map
from fleetgen.integrations.arc.importer.jobs import read_jobs
from fleetgen.integrations.arc.importer.runner import Runner
from fleetgen.integrations.arc.importer.runner_deployments import read_runner_deployments
from fleetgen.integrations.arc.importer.scale_sets import read_scale_set
from fleetgen.integrations.arc.scale_sets import is_scale_set
from fleetgen.integrations.karpenter.existing import NodePool
from fleetgen.integrations.karpenter.importer.node_pool_fields import verify_node_pools
from fleetgen.integrations.nvidia.importer.plugin import (
    Plugin,
    config_facts,
    configs_in,
    own_values,
)
from fleetgen.integrations.nvidia.output import is_plugin
from fleetgen.integrations.workloads.importer import verify_manifests
from fleetgen.inventory.plugin import UNSHARED
from fleetgen.kube.objects import live_nodes
from fleetgen.policy.pools import TRANSIENT_TAINTS
from fleetgen.render.parts import File
from fleetgen.render.tree import Tree

_ADDED_BY_US = ("tolerations", "affinity", "nfd", "daemonsets", "node-feature-discovery")


def verify(
    text: str,
    runners: Sequence[Runner],
    plugin: Plugin | None,
    nodes: Sequence[Node],
    log: Log,
    node_pools: Sequence[NodePool] = (),
) -> None:
    build = compile_text(text)
    for finding in build.findings:
        if finding.is_error:
            where = finding.position
            if Path(where.file).name == SCRATCH_NAME:
                where = where._replace(file="<the new policy>")
            reasons = "".join(f" ({detail})" for detail in finding.details)
            # The rule comes last, or the word after `missing-key:` would be hidden as a credential.
            problem = f"{finding.message}{reasons}; {finding.fix} (error[{finding.rule.name}])"
            log.loss(where, f"it does not render: {problem}")
    for tree in build.trees.values():
        rendered = {runner.name: runner for runner in _rendered_runners(tree)}
        for runner in runners:
            if runner.name not in rendered:
                log.loss(runner.position, f'runner "{runner.name}" renders under another name')
                continue
            now = rendered[runner.name].facts
            now["arc"] = _as_far_as_stated(now["arc"], runner.arc) or None
            _report(runner.position, f'runner "{runner.name}"', compare(runner.facts, now), log)
        verify_manifests(tree, log)
        verify_node_pools(node_pools, tree, log)
        suggest_for_manifests(tree, log)
        if plugin:
            _verify_plugin(plugin, tree, log)
        if nodes and tree.cluster.pools:
            _verify_nodes(nodes, tree, log)


def first_difference(text: str, runners: Sequence[Runner]) -> str | None:
    log = Log()
    verify(text, runners, None, (), log)
    return log.first_loss


def _verify_nodes(documents: Sequence[Node], tree: Tree, log: Log) -> None:
    nodes, report = live_nodes(documents, TRANSIENT_TAINTS), DriftReport()
    compare_nodes(tree.cluster, list(nodes.values()), report)
    for drift in report.drifts:
        first = nodes.get(next(iter(drift.nodes), drift.name))
        position = first.position if first else documents[0].position
        if not drift.changes:
            log.loss(position, f"`drift` would call {drift.kind} {drift.name} {drift.status}")
        for change in drift.changes:
            stated, actual = show_value(change.before), show_value(change.after)
            log.loss(
                position,
                f'pool "{drift.name}" needs {change.field} {stated}, and its nodes have {actual}',
            )


def _as_far_as_stated(rendered: Json, stated: Json) -> Json:
    """A plain values file has no version or namespace; those are noted, not compared."""
    return {
        key: _as_far_as_stated(value, stated[key]) if isinstance(value, dict) else value
        for key, value in rendered.items()
        if key in stated
    }


def _parsed(file: File) -> Node:
    return read_documents(file.text, file.path)[0]


def _rendered_runners(tree: Tree) -> Iterable[Runner]:
    scale_sets = []
    for release in tree.releases:
        if is_scale_set(release):
            values = Values(
                _parsed(release.file),
                release.name,
                release.namespace,
                version=release.chart.version,
            )
            scale_sets.append(read_scale_set(values, Log()))
    documents = [_parsed(manifest.file) for manifest in tree.manifests if not manifest.is_adopted]
    deployments, autoscalers, config_maps = (
        [each for each in documents if each.child("kind").text == kind]
        for kind in ("RunnerDeployment", "HorizontalRunnerAutoscaler", "ConfigMap")
    )
    jobs = read_jobs(scale_sets, [read_config_map(each, None) for each in config_maps], Log())
    with_job = {job.runner.name: job.runner for job in jobs}
    yield from (with_job.get(runner.name, runner) for runner in scale_sets)
    yield from read_runner_deployments(deployments, autoscalers, Log())


def _verify_plugin(plugin: Plugin, tree: Tree, log: Log) -> None:
    release = next((r for r in tree.releases if is_plugin(r)), None)
    if release is None:
        log.loss(
            plugin.position, "the device plugin is not rendered without NVIDIA pools; add --nodes"
        )
        return
    values = _parsed(release.file)
    rendered = configs_in(values)[0]
    for name, config in plugin.configs.items():
        was = config_facts(config)
        if name in rendered or was.keys() <= {"flags"}:
            now = config_facts(rendered.get(name) or rendered[UNSHARED])
            _report(config.position, f'plugin config "{name}"', compare(was, now), log)
        else:
            log.loss(config.position, f'no pool is named after the plugin config "{name}"')
    if plugin.values and not plugin.configs:
        log.note(
            plugin.position, "the plugin gains a config, and with it a sidecar; its pods restart"
        )
    if plugin.values:
        was, now = plugin.values.plain() or {}, own_values(values).plain()
        for change in compare(was, now):
            if change.before is None and change.path[0] in _ADDED_BY_US:
                log.note(
                    plugin.position, f"the plugin's values gain `{change.field}`, from the pools"
                )
            else:
                _report(plugin.position, "the plugin's values", [change], log)


def _report(position: Position, subject: str, changes: Iterable[Change], log: Log) -> None:
    for change in changes:
        was, now = show_value(change.before), show_value(change.after)
        log.loss(position, f"{subject}: {change.field} was {was}, and renders as {now}")
