"""Tells the labels that describe a pool from those that describe one node, or one moment."""

import re

from fleetgen.commands.importing.credentials import REDACTED
from fleetgen.inventory import vocabulary as v

_OF_ONE_NODE = re.compile(
    r"hostname|(instance|host|node|machine|block|rack)[-._]?(id|name)$|ocid|serial|uuid|clique"
    r"|gce-topology|network-node-layer|^k8s\.io/cloud-provider",
    re.IGNORECASE,
)
# A pool that stated these would drift with the next upgrade or restart.
_PASSING = re.compile(
    r"version|image|revision|timestamp|hash|launchtemplate|os_release|[-./]state$"
    r"|/(initialized|registered|do-not-sync-taints)$|^nvidia\.com/(cuda\.|gpu\.deploy\.)",
    re.IGNORECASE,
)
# These follow from the pool's `gpus`, `sharing` and `mig`, and change with them.
_DERIVED = (v.COUNT, v.MEMORY, v.REPLICAS, v.SHARING_STRATEGY, v.PLUGIN_CONFIG, v.MIG_CONFIG)
_DERIVED_PREFIXES = ("nvidia.com/mig-", "nvidia.com/mig.strategy", v.MPS_CAPABLE)


def is_of_a_pool(key: str, value: str) -> bool:
    """For a label that the platform sets, and that all the pool's nodes have."""
    if key in _DERIVED or key.startswith(_DERIVED_PREFIXES) or REDACTED in (key, value):
        return False
    return not _OF_ONE_NODE.search(key) and not _PASSING.search(key)
