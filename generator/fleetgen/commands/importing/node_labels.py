"""Separates the labels that describe a pool from those that are per node or short-lived."""

import re

from fleetgen.commands.importing.credentials import REDACTED
from fleetgen.inventory import vocabulary as v

_PER_NODE = re.compile(
    r"hostname|(instance|host|node|machine|block|rack)[-._]?(id|name)$|ocid|serial|uuid|clique"
    r"|gce-topology|network-node-layer|^k8s\.io/cloud-provider",
    re.IGNORECASE,
)
# A pool that stated these labels would drift with the next upgrade or restart.
_SHORT_LIVED = re.compile(
    r"version|image|revision|timestamp|hash|launchtemplate|os_release|[-./]state$"
    r"|/(initialized|registered|do-not-sync-taints)$|^nvidia\.com/(cuda\.|gpu\.deploy\.)",
    re.IGNORECASE,
)
# These labels follow from the pool's `gpus`, `sharing` and `mig`, and change with them.
_DERIVED = (v.COUNT, v.MEMORY, v.REPLICAS, v.SHARING_STRATEGY, v.PLUGIN_CONFIG, v.MIG_CONFIG)
_DERIVED_PREFIXES = ("nvidia.com/mig-", "nvidia.com/mig.strategy", v.MPS_CAPABLE)


def is_of_a_pool(key: str, value: str) -> bool:
    """Return whether a platform label that all of a pool's nodes share belongs in the policy.

    A label is left out if it identifies a node, changes over time, or follows from other pool keys.
    """
    if key in _DERIVED or key.startswith(_DERIVED_PREFIXES) or REDACTED in (key, value):
        return False
    return not _PER_NODE.search(key) and not _SHORT_LIVED.search(key)
