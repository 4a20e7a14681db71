"""Tells what each input document is."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from fleetgen.commands.importing.charts import CHARTS, by_chart, is_plugin_config
from fleetgen.commands.importing.credentials import Scrubber
from fleetgen.commands.importing.log import Log
from fleetgen.commands.importing.unreadable import check_config, check_values, report_placeholders
from fleetgen.commands.importing.wrappers import WRAPPERS, Values, parsed, unwrapped
from fleetgen.core.findings import Refusal
from fleetgen.core.source import Node, Position
from fleetgen.integrations.arc.importer.config_maps import ConfigMap, pod_templates, read_config_map
from fleetgen.integrations.arc.scale_sets import CONTROLLER_CHART, SCALE_SET_CHART
from fleetgen.integrations.karpenter.existing import NodePool, is_node_pool
from fleetgen.integrations.nvidia.importer.cluster_policy import is_cluster_policy, operator_values
from fleetgen.integrations.workloads.importer import ManifestFile, manifest_files
from fleetgen.kube.objects import nodes_among, read_input


@dataclass
class Sources:
    scale_sets: list[Values] = field(default_factory=list)
    runner_deployments: list[Node] = field(default_factory=list)
    autoscalers: list[Node] = field(default_factory=list)
    plugin_values: list[Values] = field(default_factory=list)
    plugin_configs: dict[str, Node] = field(default_factory=dict)
    config_maps: list[ConfigMap] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    node_pools: dict[str, NodePool] = field(default_factory=dict)
    manifests: list[ManifestFile] = field(default_factory=list)


def gather(
    files: Sequence[str], node_dumps: Sequence[str], scrubber: Scrubber, log: Log
) -> Sources:
    sources = Sources()
    by_kind = {
        "RunnerDeployment": sources.runner_deployments,
        "HorizontalRunnerAutoscaler": sources.autoscalers,
    }
    documents = list(_documents(files, node_dumps, log))
    _learn_credentials(documents, scrubber)
    sources.manifests = manifest_files(documents, list(filter(_becomes_keys, documents)), log)
    adopted, config_maps = {each for file in sources.manifests for each in file.objects}, []
    for document in (each for each in documents if each not in adopted):
        kind = document.child("kind").text
        if kind == "Node":
            sources.nodes.append(scrubber.scrub_quietly(document))
        elif is_node_pool(document):
            _add_node_pool(sources.node_pools, scrubber.scrub(document), log)
        elif kind in by_kind:
            by_kind[kind].append(scrubbed := scrubber.scrub(document))
            report_placeholders(scrubbed, log)
        elif kind == "ConfigMap" and (configs := embedded_configs(document.child("data"))):
            for name, config in scrubber.scrub(Node(configs, document.position)).entries.items():
                add_config(sources.plugin_configs, name, config, log)
            report_other_entries(scrubber.scrub(document.child("data").without(*configs)), log)
        elif kind == "ConfigMap":
            config_maps.append(document)
        elif is_cluster_policy(document):
            _sort(operator_values(document, log), sources, scrubber, log)
        elif kind is None or kind in WRAPPERS:
            for each in (x for values in unwrapped(document, log) for x in by_chart(values, log)):
                _sort(each, sources, scrubber, log)
        elif kind != "EC2NodeClass":  # the README lists those among what must exist
            log.note(document.position, f"this {kind} is not imported, and stays yours to apply")
    sources.config_maps = [read_config_map(each, scrubber) for each in config_maps]
    return sources


def _add_node_pool(node_pools: dict[str, NodePool], document: Node, log: Log) -> None:
    try:
        found = NodePool.of(document)
    except Refusal as refusal:
        problem = refusal.findings[0]
        log.loss(problem.position, f"this NodePool is left out: {problem.message}; {problem.fix}")
        return
    if (first := node_pools.setdefault(found.name, found)).body != found.body:
        message = (
            f'{first.position} also defines NodePool "{found.name}"; import each cluster by itself'
        )
        log.loss(found.position, message)


def _becomes_keys(document: Node) -> bool:
    kind = document.child("kind").text
    if kind == "ConfigMap":
        return bool(embedded_configs(document.child("data")))
    own_kinds = (None, "Node", "RunnerDeployment", "HorizontalRunnerAutoscaler", *WRAPPERS)
    return kind in own_kinds or is_cluster_policy(document) or is_node_pool(document)


def _learn_credentials(documents: Sequence[Node], scrubber: Scrubber) -> None:
    for document in documents:
        if document.child("kind").text != "Node":
            scrubber.learn(document)
        for template in pod_templates(document).values():
            scrubber.learn(template)


def _documents(files: Sequence[str], node_dumps: Sequence[str], log: Log) -> Iterator[Node]:
    """Each file is read once, so standard input can be both a dump of nodes and a source of values."""
    for name in dict.fromkeys([*node_dumps, *files]):
        documents = read_input(name)
        if name in node_dumps:
            nodes_among(documents, name)
        if not documents:
            log.note(Position(name), "this holds nothing to import")
        yield from documents


def add_config(configs: dict[str, Node], name: str, config: Node, log: Log) -> None:
    check_config(config, log)
    if (first := configs.get(name)) and first.plain() != config.plain():
        message = f'{config.position} also defines the plugin config "{name}"; this one is left out'
        log.loss(first.position, message)
    configs[name] = config


def embedded_configs(owner: Node) -> dict[str, Node]:
    """The plugin configs among a map's entries, whether they are text or maps."""
    configs = {}
    for name, node in owner.entries.items():
        with suppress(Refusal):  # a ConfigMap may hold any text
            configs[name] = parsed(node)
    return {name: node for name, node in configs.items() if is_plugin_config(node)}


def report_other_entries(owner: Node, log: Log) -> None:
    """For a map in which every entry should be a plugin config."""
    for node in owner.without(*embedded_configs(owner)).entries.values():
        try:
            report_placeholders(parsed(node), log)
        except Refusal as refusal:
            found = refusal.findings[0]
            log.loss(found.position, f"{found.message}; {found.fix}")
        log.loss(node.position, "this is no plugin config, and is left out; correct or remove it")


def _sort(values: Values, sources: Sources, scrubber: Scrubber, log: Log) -> None:
    if is_plugin_config(values.node):
        add_config(sources.plugin_configs, values.file_name, scrubber.scrub(values.node), log)
    elif values.chart == CONTROLLER_CHART:
        log.note(values.node.position, "the ARC controller is not imported, and stays yours")
    elif values.chart not in CHARTS:
        log.loss(
            values.node.position, "these are no runner or device-plugin values, and are left out"
        )
    else:
        is_exact = re.fullmatch(r"v?[0-9]+\.[0-9]+\.[0-9]+", values.version or "")
        if values.version and not is_exact:
            log.loss(
                values.node.position, f"a policy pins one version; choose one for {values.version}"
            )
        found = sources.scale_sets if values.chart == SCALE_SET_CHART else sources.plugin_values
        version = values.version if is_exact else None
        release, namespace, alias = (
            scrubber.scrub_text(text, values.node.position)
            for text in (values.release, values.namespace, values.alias)
        )
        node = scrubber.scrub(values.node)
        check_values(node, log)
        report_placeholders(Node.of([release, namespace], node.position), log)
        found.append(Values(node, release, namespace, values.chart, version, alias))
