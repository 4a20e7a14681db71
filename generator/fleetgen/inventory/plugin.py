"""NVIDIA's device plugin: the config for a pool, and what the plugin advertises given a config."""

from collections.abc import Sequence
from dataclasses import dataclass

from fleetgen.core.data import Json, dig, present
from fleetgen.core.quantity import ONE
from fleetgen.inventory.pool import Device, Offer
from fleetgen.inventory.providers import PROVIDERS
from fleetgen.inventory.vocabulary import GPU
from fleetgen.policy.clusters import ClusterSpec
from fleetgen.policy.pools import PoolSpec, Sharing

UNSHARED = "unshared"  # the config of nodes without a config label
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

    @staticmethod
    def of(cluster: ClusterSpec) -> "PluginSetup":
        spec = cluster.device_plugin
        has_own = PROVIDERS[cluster.provider].own_plugin_switch
        install = spec.install or ("none" if has_own else "helm")
        is_operator = install == "gpu-operator"
        has_mig = any(pool.mig for pool in cluster.pools.values())
        return PluginSetup(
            install=install,
            version=spec.version or ("v26.7.0" if is_operator else "0.20.0"),
            namespace=spec.namespace or ("gpu-operator" if is_operator else "nvidia-device-plugin"),
            mig_strategy=spec.mig_strategy or ("mixed" if has_mig else "none"),
            gfd=install in ("helm", "gpu-operator") if spec.gfd is None else spec.gfd,
            patched=spec.per_gpu_replicas,
        )

    def mig_strategy_on(self, pool: PoolSpec) -> str:
        """The Operator sets one strategy on every node; otherwise each pool's config has its own."""
        has_slices = pool.mig and pool.allocator == "device-plugin"
        return self.mig_strategy if has_slices or self.install == "gpu-operator" else "none"


def source_resource(device: Device, mig_strategy: str) -> str:
    """The name under which a device is advertised before any sharing."""
    if device.mig and mig_strategy == "mixed":
        return f"nvidia.com/mig-{device.mig}"
    return device.gpu.resource


def plugin_config(sharing: Sharing | None, devices: Sequence[Device], mig_strategy: str) -> Json:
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
        "failRequestsGreaterThanOne": True,  # two replicas may be one card, so they buy nothing
        "resources": resources,
    }
    return config | {"sharing": {STRATEGY_KEYS[sharing.strategy]: block}}


def sharing_block(config: Json) -> tuple[str, Json]:
    """The strategy in force, and its settings."""
    for strategy, key in STRATEGY_KEYS.items():
        if block := dig(config, "sharing", key):
            return strategy, block
    return "none", {}


def qualified(name: str) -> str:
    return name if name.startswith("nvidia.com/") else f"nvidia.com/{name}"


def advertise(config: Json, devices: Sequence[Device], patched: bool) -> tuple[Offer, ...]:
    """What a node with these devices advertises; `patched` means built with PR 1787.

    Each entry adds replicas of the devices that it selects, and every other device of its resource
    once, whole. The released plugin does the same, but drops selections and custom names first.
    """
    mig_strategy = dig(config, "flags", "migStrategy", default="none")
    block = sharing_block(config)[1]
    replicas: dict[str, dict[int, int]] = {}
    whole: dict[str, set[int]] = {}
    for index, device in enumerate(devices):
        source = source_resource(device, mig_strategy)
        entries = [e for e in block.get("resources", ()) if qualified(e["name"]) == source]
        selecting = [e for e in entries if not patched or _selects(e, index)]
        if not entries or len(selecting) < len(entries):
            whole.setdefault(source, set()).add(index)
        for entry in selecting:
            default_name = f"{source}.shared" if block.get("renameByDefault") else source
            name = qualified(entry["rename"]) if patched and "rename" in entry else default_name
            counts = replicas.setdefault(name, {})
            counts[index] = max(counts.get(index, 0), entry["replicas"])
    shared = {index for counts in replicas.values() for index in counts}
    return tuple(
        _offer(name, devices, replicas.get(name, {}), whole.get(name, set()), shared)
        for name in sorted(replicas.keys() | whole.keys())
    )


def _selects(entry: Json, index: int) -> bool:
    devices = entry.get("devices") or "all"
    return devices == "all" or index in devices


def _offer(
    name: str,
    devices: Sequence[Device],
    replicas: dict[int, int],
    whole: set[int],
    shared: set[int],
) -> Offer:
    kinds = [devices[index] for index in sorted(whole)] + [
        devices[index]._replace(memory=devices[index].memory // ONE // count * ONE)
        for index, count in replicas.items()
    ]
    total = sum(replicas.values())
    return Offer(name, tuple(dict.fromkeys(kinds)), total + len(whole), total, len(whole & shared))


def describe(offers: Sequence[Offer]) -> str:
    return " and ".join(f"{offer.count} {offer.resource}" for offer in offers)
