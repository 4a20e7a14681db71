"""Reports the values that import cannot read: a template's placeholders, and wrong types."""

from collections.abc import Callable, Iterator

from fleetgen.commands.importing.log import Log
from fleetgen.core.errors import UNKNOWN_KEY
from fleetgen.core.placeholders import placeholder_in
from fleetgen.core.source import Node
from fleetgen.render.schema import against_schema

# A shell, or some other program in the cluster, may be the one to fill these in.
_FREE_TEXT = ("command", "args", "annotations", "podAnnotations", "data", "map", "extraObjects")

_TYPES: dict[str, Callable[[Node], bool]] = {
    "one value": lambda node: node.text is not None,
    "a map": lambda node: isinstance(node.value, dict),
    "a list of names": lambda node: (
        isinstance(node.value, list) and all(x.text for x in node.items)
    ),
    "true or false": lambda node: isinstance(node.plain(), bool),
}
# The keys that import interprets. It copies all others, and the render checks those.
_READ_AS = {
    "one value": """githubConfigUrl githubConfigSecret runnerScaleSetName runnerGroup
        namespaceOverride containerMode.type controllerServiceAccount.name
        controllerServiceAccount.namespace migStrategy mig.strategy config.name config.default
        devicePlugin.config.name devicePlugin.config.default""",
    "a map": """containerMode controllerServiceAccount gfd mig config config.map devicePlugin
        devicePlugin.config devicePlugin.config.data""",
    "a list of names": "scaleSetLabels",
    "true or false": "gfd.enabled",
}


def is_placeholder(node: Node) -> bool:
    return bool(placeholder_in(node.text))


def _scalars(node: Node, key: str = "") -> Iterator[tuple[str, Node]]:
    """Each one outside free text, with the key that it is under."""
    if node.text is not None:
        yield key, node
    for item in node.items:
        yield from _scalars(item, key)
    for inner, child in node.entries.items():
        if inner not in _FREE_TEXT:
            yield from _scalars(child, inner)


def report_placeholders(document: Node, log: Log) -> None:
    for key, node in _scalars(document):
        if key == "value":  # a variable may hold a script
            if placeholder_in(node.text) == node.text:
                log.note(node.position, f"{node.shape} looks like a placeholder; it is copied")
        elif is_placeholder(node):
            log.loss(node.position, f"{node.shape} has a placeholder; fill it in, and import again")


def check_values(values: Node, log: Log) -> None:
    report_placeholders(values, log)
    for expected, paths in _READ_AS.items():
        for path in paths.split():
            node = values.child(*path.split("."))
            if node.value is not None and not _TYPES[expected](node) and not is_placeholder(node):
                log.loss(node.position, f"`{path}` cannot be {node.shape}; make it {expected}")


def check_config(config: Node, log: Log) -> None:
    """For a config of the device plugin, which needs no `version` and ignores unknown keys."""
    report_placeholders(config, log)
    written = {node.position: node for _, node in _scalars(config)}
    for finding in against_schema({"version": "v1"} | config.plain(), "plugin-config", config):
        node = written.get(finding.position)
        if finding.rule is not UNKNOWN_KEY and not (node and is_placeholder(node)):
            value = f", which is {node.shape}" if node else ""
            log.loss(finding.position, f"{finding.message}{value}; {finding.fix}")
