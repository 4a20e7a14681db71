"""Rules on GPU sharing that the device plugin would exit on, or silently change."""

import re
from collections.abc import Iterator, Sequence

from fleetgen.core.checks import check
from fleetgen.core.errors import INVALID_SHARING, UNSUPPORTED_VERSION
from fleetgen.core.findings import Finding
from fleetgen.integrations.nvidia.advertising import advertise, qualified
from fleetgen.inventory.cluster import StatedPool
from fleetgen.inventory.plugin import PluginSetup, describe, plugin_config
from fleetgen.inventory.pool import Allocator, Device
from fleetgen.inventory.vocabulary import GPU
from fleetgen.kube import names
from fleetgen.policy.fields import minor_of
from fleetgen.policy.pools import PerGpu, PoolSpec, Sharing


@check()
def valid_sharing(stated: StatedPool) -> list[Finding]:
    """Check a pool's `sharing`, and return the first group of findings that is not empty.

    Each group of checks assumes that the earlier groups found nothing.
    """
    pool, devices, setup = stated.spec, stated.devices, stated.cluster.plugin
    if not (sharing := pool.sharing) or not stated.is_all_nvidia:
        return []
    groups = (
        _basic_findings(pool, sharing, setup, stated.cluster.allocators[pool.allocator]),
        _per_gpu_findings(pool, sharing, devices, setup),
        _mps_findings(pool, sharing, devices, setup),
    )
    return next((found for group in groups if (found := list(group))), [])


def _basic_findings(
    pool: PoolSpec, sharing: Sharing, setup: PluginSetup, allocator: Allocator
) -> Iterator[Finding]:
    """Check that `sharing` suits the allocator, and has a valid count and resource name."""
    if not pool.uses_plugin:
        yield INVALID_SHARING.at(
            sharing.at(),
            f"`sharing` configures the device plugin, and this pool uses {pool.allocator}",
            f"remove it, and share through gpu.{allocator.gpu_keys[0]}",
        )
    if (sharing.replicas is None) == (not sharing.per_gpu):
        yield INVALID_SHARING.at(
            sharing.at(), "`sharing` needs either `replicas` or `perGpu`", "give exactly one"
        )
    owners: list[Sharing | PerGpu] = [sharing, *sharing.per_gpu]
    for owner in owners:
        if owner.replicas is not None and owner.replicas < 2:
            yield INVALID_SHARING.at(
                owner.at("replicas"),
                f"the plugin exits on fewer than 2 replicas, and this asks for {owner.replicas}",
                "use 2 or more; to keep GPUs whole, leave them out of `sharing`",
            )
    has_only_provider_plugin = (
        setup.provider.has_own_plugin and not setup.provider.own_plugin_switch
    )
    is_name_known = has_only_provider_plugin or setup.is_shared_by_provider(pool)
    if setup.install == "none" and not sharing.states("rename") and not is_name_known:
        yield INVALID_SHARING.at(
            sharing.at(),
            "fleetgen does not install this cluster's plugin, so it cannot know the replicas' resource name",
            f"state `rename: true` if nodes advertise {GPU}.shared, or `rename: false` if {GPU}",
        )


def _per_gpu_findings(
    pool: PoolSpec, sharing: Sharing, devices: Sequence[Device], setup: PluginSetup
) -> Iterator[Finding]:
    """Check that the plugin supports `sharing.perGpu`, and that each entry is valid."""
    if not sharing.per_gpu:
        return
    if pool.mig:
        yield INVALID_SHARING.at(
            sharing.at("perGpu"), "`perGpu` selects whole GPUs, not MIG slices", "use `replicas`"
        )
        return
    if not setup.patched:
        stock = advertise(plugin_config(sharing, devices, "none"), devices, patched=False)
        yield INVALID_SHARING.at(
            sharing.at("perGpu"),
            f"the released plugin ignores `perGpu`: it gives every GPU "
            f"{max(entry.replicas for entry in sharing.per_gpu)} replicas, "
            f"and would advertise {describe(stock)}",
            "use `replicas`, or build the plugin with NVIDIA/k8s-device-plugin PR 1787 and set "
            "devicePlugin.image and devicePlugin.perGpuReplicas",
        )
    free = set(range(len(devices)))
    for entry in sharing.per_gpu:
        if not entry.gpus or not free.issuperset(entry.gpus):
            yield INVALID_SHARING.at(
                entry.at("gpus"),
                f"`gpus` must list indexes from 0 to {len(devices) - 1} that no other entry has",
                "give each GPU of the node one entry at most",
            )
        free -= set(entry.gpus)
        short_name = qualified(entry.name or "x").removeprefix("nvidia.com/")
        if rule := names.dns_subdomain(short_name if entry.name != "" else "", limit=52):
            yield INVALID_SHARING.at(
                entry.at("name"), f'the plugin exits on the name "{entry.name}"', f"a name {rule}"
            )


def _mps_findings(
    pool: PoolSpec, sharing: Sharing, devices: Sequence[Device], setup: PluginSetup
) -> Iterator[Finding]:
    """Check that the plugin's version, the MIG settings and the replica counts allow MPS."""
    if sharing.strategy != "mps":
        return
    oldest = (24, 3) if setup.install == "gpu-operator" else (0, 15)
    if minor_of(setup.version) < oldest:
        yield UNSUPPORTED_VERSION.at(
            sharing.at("strategy"),
            f"version {setup.version} would silently ignore MPS",
            f"set devicePlugin.version to {oldest[0]}.{oldest[1]}.0 or later",
        )
    elif (tag := re.match(r"v0\.([0-9]{1,9})\.", setup.image_tag)) and int(tag[1]) < 15:
        yield UNSUPPORTED_VERSION.at(
            sharing.at("strategy"),
            f"the plugin's image {setup.image_tag} would silently ignore MPS",
            "use an image of v0.15.0 or later",
        )
    if pool.mig and not setup.is_shared_by_provider(pool):
        yield INVALID_SHARING.at(
            sharing.at("strategy"), "the plugin exits on MPS with MIG", "use time-slicing"
        )
        return
    if setup.mig_strategy_on(pool) == "mixed":
        yield INVALID_SHARING.at(
            sharing.at("strategy"),
            "the GPU Operator sets the mixed MIG strategy on every node, "
            "and the plugin exits on MPS with it",
            "use time-slicing, `migStrategy: single`, or `install: helm`",
        )
    counts = {i: entry.replicas for entry in sharing.per_gpu for i in entry.gpus}
    for index, device in enumerate(devices):
        if counts.get(index, sharing.replicas or 0) > device.gpu.mps_limit:
            yield INVALID_SHARING.at(
                sharing.at("replicas"),
                f"the MPS daemon exits above {device.gpu.mps_limit} replicas on {device.gpu.name}",
                "lower the count, or use time-slicing",
            )
    offers = advertise(plugin_config(sharing, devices, "none"), devices, setup.patched)
    if any(not offer.replicas for offer in offers):
        yield INVALID_SHARING.at(
            sharing.at("perGpu"),
            f"the plugin would advertise {describe(offers)}, wait for an MPS daemon for {GPU} "
            "that is never created, and restart every 30 s",
            "use time-slicing, or give all GPUs one count",
        )
