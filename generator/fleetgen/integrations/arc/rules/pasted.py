"""Rules on values that ARC's charts insert into YAML without quotes, so that "123" becomes a number."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from fleetgen.core.checks import check
from fleetgen.core.data import KeyPath, parse_path
from fleetgen.core.errors import INVALID_NAME
from fleetgen.core.findings import Finding, Refusal
from fleetgen.core.source import Node, reads_as_text
from fleetgen.core.yaml_in import load
from fleetgen.inventory.cluster import Cluster
from fleetgen.policy.document import Entry

# The unquoted values, found by setting each string of the 0.14.2 charts to a number.
# A path to a map stands for the map's keys.
_RUNNER_KEYS = """group arc.secret arc.controller.serviceAccount pod.spec.serviceAccountName
    values.proxy.http.url values.proxy.http.credentialSecretRef
    values.proxy.https.url values.proxy.https.credentialSecretRef
    values.githubServerTLS.certificateFrom.configMapKeyRef.name
    values.githubServerTLS.certificateFrom.configMapKeyRef.key values.githubServerTLS.runnerMountPath
    values.keyVault.azureKeyVault.url values.keyVault.azureKeyVault.tenantId
    values.keyVault.azureKeyVault.clientId values.keyVault.azureKeyVault.certificatePath
    values.labels values.annotations values.resourceMeta.autoscalingRunnerSet.labels
    values.resourceMeta.autoscalingRunnerSet.annotations"""
_CONTROLLER_KEYS = """values.serviceAccount.name values.nameOverride values.fullnameOverride
    values.namespaceOverride values.flags.watchSingleNamespace values.labels"""
_RUNNER_PATHS = tuple(map(parse_path, _RUNNER_KEYS.split()))
_CONTROLLER_PATHS = tuple(map(parse_path, _CONTROLLER_KEYS.split()))
# As map keys these booleans and numbers are safe: Kubernetes converts them back to the same text.
_SAFE_AS_KEY = re.compile(r"true|false|(0|[1-9][0-9]{0,8})(\.[0-9]{0,3}[1-9])?")


@check()
def pasted_by_the_scale_set_chart(entry: Entry) -> Iterator[Finding]:
    """Reject runner settings that the scale-set chart would misread because it does not quote them."""
    if entry.runner and "scale-set" in entry.runner.formats:
        yield from _misread(entry.runner.source, _RUNNER_PATHS)


@check()
def pasted_by_the_controller_chart(cluster: Cluster) -> Iterator[Finding]:
    """Reject controller values that the controller chart would misread because it does not quote
    them.
    """
    return _misread(cluster.spec.arc.controller.source, _CONTROLLER_PATHS)


def _misread(owner: Node, paths: Iterable[KeyPath]) -> Iterator[Finding]:
    """Report each string or map key at `paths` that YAML reads differently without quotes."""
    stated = owner.entries
    for path in paths:
        if path[0] not in stated:
            continue
        node = owner.child(*path)
        keys = {k: v for k, v in node.entries.items() if not _SAFE_AS_KEY.fullmatch(k)}
        for text, place in ({node.text: node} if node.text else keys).items():
            if not _survives_unquoted(text):
                yield INVALID_NAME.at(
                    place.position,
                    f'the chart does not quote this, and would misread "{text}"',
                    "rename it: it must not be a number or boolean, contain `: ` or ` #`, "
                    "or start with a symbol",
                )


@cache
def _survives_unquoted(text: str) -> bool:
    try:
        return reads_as_text(text) and load(f"key: {text}") == [{"key": text}]
    except Refusal:
        return False
