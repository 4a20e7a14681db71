"""NVIDIA's device plugin: how it is installed, and its config for a pool."""

from collections.abc import Sequence
from dataclasses import dataclass

from fleetgen.core.data import Json, dig, present
from fleetgen.inventory.pool import Device, Offer
from fleetgen.inventory.provider import Provider
from fleetgen.inventory.vocabulary import GPU
from fleetgen.policy.clusters import ClusterSpec
from fleetgen.policy.pools import PoolSpec, Sharing

UNSHARED = "unshared"  # the config of pools without `sharing` or `mig`
STRATEGY_KEYS = {"mps": "mps", "time-slicing": "timeSlicing"}  # MPS wins if a config has both


@dataclass(frozen=True)
class PluginSetup:
    """`devicePlugin`, with its defaults filled in."""

    install: str
    version: str
    namespace: str
    mig_strategy: str
    gfd: bool
    patched: bool
    image_tag: str  # empty unless the chart's values override the tag
    provider: Provider
    default_pools: tuple[str, ...]

    @staticmethod
    def of(cluster: ClusterSpec, provider: Provider) -> "PluginSetup":
        spec = cluster.device_plugin
        install = spec.install or ("none" if provider.has_own_plugin else "helm")
        is_operator = install == "gpu-operator"
        has_mig = any(pool.mig for pool in cluster.pools.values())
        tag_path = ("devicePlugin", "version") if is_operator else ("image", "tag")
        return PluginSetup(
            install=install,
            version=spec.version or ("v26.7.0" if is_operator else "0.20.0"),
            namespace=spec.namespace or ("gpu-operator" if is_operator else "nvidia-device-plugin"),
            mig_strategy=spec.mig_strategy or ("mixed" if has_mig else "none"),
            gfd=install in ("helm", "gpu-operator") if spec.gfd is None else spec.gfd,
            patched=spec.per_gpu_replicas,
            image_tag=spec.source.child("values", *tag_path).text or "",
            provider=provider,
            default_pools=tuple(spec.default_pools),
        )

    @property
    def default_config(self) -> str:
        """Return the name of the plugin config for nodes without a config label."""
        return self.default_pools[0] if self.default_pools else UNSHARED

    def is_shared_by_provider(self, pool: PoolSpec) -> bool:
        """Return whether the provider's own plugin, and not NVIDIA's, handles the pool's sharing."""
        is_switched_off = pool.labels.get(self.provider.own_plugin_switch or "") == "true"
        runs_nvidias = self.install != "none" or self.gfd or self.patched or is_switched_off
        return bool(self.provider.own_sharing) and pool.uses_plugin and not runs_nvidias

    def config_for(self, pool: PoolSpec, devices: Sequence[Device]) -> Json:
        """Return the NVIDIA device plugin's config for the pool.

        If the provider's plugin serves the pool, return the config that would have the same effect.
        """
        sharing = pool.sharing
        if sharing and self.is_shared_by_provider(pool):
            sharing = sharing.model_copy(update={"rename": False})
        return plugin_config(sharing, devices, self.mig_strategy_on(pool))

    def mig_strategy_on(self, pool: PoolSpec) -> str:
        """Return the MIG strategy on a pool's nodes. The GPU Operator uses one for all nodes."""
        has_slices = pool.mig and pool.uses_plugin
        if has_slices and self.is_shared_by_provider(pool):
            return "single"
        return self.mig_strategy if has_slices or self.install == "gpu-operator" else "none"


def source_resource(device: Device, mig_strategy: str) -> str:
    """Return the resource name under which a device is advertised before any sharing."""
    if device.mig and mig_strategy == "mixed":
        return f"nvidia.com/mig-{device.mig}"
    return device.gpu.resource


def plugin_config(sharing: Sharing | None, devices: Sequence[Device], mig_strategy: str) -> Json:
    """Build the NVIDIA device plugin's config for a node with these devices and this sharing."""
    config: Json = {"version": "v1"}
    if any(device.mig for device in devices):
        config["flags"] = {"migStrategy": mig_strategy}
    if sharing is None:
        return config
    sources = dict.fromkeys(source_resource(device, mig_strategy) for device in devices)
    resources = [
        present({"name": GPU, "rename": e.name, "devices": list(e.gpus), "replicas": e.replicas})
        for e in sharing.per_gpu
    ] or [{"name": source, "replicas": sharing.replicas} for source in sources]
    block = {
        "renameByDefault": sharing.rename,
        "failRequestsGreaterThanOne": True,  # two replicas may be on the same GPU
        "resources": resources,
    }
    return config | {"sharing": {STRATEGY_KEYS[sharing.strategy]: block}}


def sharing_block(config: Json) -> tuple[str, Json]:
    """Return the sharing strategy that a device plugin config puts in force, and its settings."""
    for strategy, key in STRATEGY_KEYS.items():
        if block := dig(config, "sharing", key):
            return strategy, block
    return "none", {}


def describe(offers: Sequence[Offer]) -> str:
    """Format advertised resources for a message, as in `8 nvidia.com/gpu`."""
    return " and ".join(f"{offer.count} {offer.resource}" for offer in offers)
