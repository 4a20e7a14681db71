"""The labels of a pool's nodes. A label is assumed only if a known component sets it."""

from collections.abc import Mapping, Sequence

from fleetgen.core.data import Json
from fleetgen.core.errors import CONFLICTING_KEYS
from fleetgen.inventory import vocabulary as v
from fleetgen.inventory.gpu_models import product_label
from fleetgen.inventory.plugin import UNSHARED, PluginSetup, sharing_block
from fleetgen.inventory.pool import Device, GpuType, Label, Labels, Origin
from fleetgen.inventory.provider import Provider
from fleetgen.kube.quantity import MIB
from fleetgen.policy.pools import PoolSpec

Values = dict[str, tuple[str, ...]]


def node_labels(
    spec: PoolSpec,
    devices: Sequence[Device],
    config: Json,
    setup: PluginSetup,
    required: Mapping[str, str],
) -> Labels:
    """Return the labels of a pool's nodes, each with its origin.

    Raise a `Refusal` if the pool's `labels` contradict a label that its nodes need.
    """
    provider, described = setup.provider, _sharing_labels(spec, setup)
    for key, value in {**required, **described}.items():
        if spec.labels.get(key, value) != value:
            raise CONFLICTING_KEYS.refuse(
                spec.at("labels", key),
                f"this pool's nodes need {key}={value}, not {spec.labels[key]}",
                "remove the label from the policy, and set the needed value on the nodes",
            )
    types = list(dict.fromkeys(device.gpu for device in devices))
    is_nvidia = any(gpu.is_nvidia for gpu in types)
    discovered = _discovered(spec, devices, config, setup) if is_nvidia and setup.gfd else {}
    provided = _provided(spec, types, provider) if is_nvidia else {}
    if is_nvidia and provider.count_label:
        described[provider.count_label] = str(sum(group.count for group in spec.gpus))
    declared = _single({k: value for gpu in types for k, value in gpu.labels.items()} | spec.labels)
    if v.PRODUCT in declared and v.PRODUCT in discovered:  # GFD adds suffixes to the product
        declared[v.PRODUCT] = discovered[v.PRODUCT]
    facts = {
        key: Label(values, origin)
        for origin, labels in (
            (Origin.LAST_RESORT, _single(described)),
            (Origin.DISCOVERY, discovered),
            (Origin.PROVIDER, {v.OS: ("linux",)} | provided),
            (Origin.POLICY, declared),
            (Origin.REQUIRED, _single(required)),
        )
        for key, values in labels.items()
    }
    if not provider.is_cloud:
        return Labels(facts, v.ON_EVERY_NODE)
    possible = (*provider.usual_labels, *v.DEPRECATED_ON_CLOUD_NODES)
    return Labels(facts, (*v.ON_EVERY_NODE, *v.ON_CLOUD_NODES), possible)


def _sharing_labels(spec: PoolSpec, setup: PluginSetup) -> dict[str, str]:
    """Return the labels that a provider sets when its own plugin shares or partitions GPUs."""
    own, labels = setup.provider.own_sharing, {}
    if own and setup.is_shared_by_provider(spec):
        if spec.sharing:
            labels[own.strategy_label] = own.strategies[spec.sharing.strategy]
            labels[own.replicas_label] = str(spec.sharing.replicas)
        if spec.mig:
            labels[own.profile_label] = next(iter(spec.mig)).lower()
    return labels


def required_labels(name: str, spec: PoolSpec, setup: PluginSetup) -> dict[str, str]:
    """Return the labels that an NVIDIA pool's nodes need to get the right device plugin setup."""
    labels, uses_own_plugin = {}, setup.install == "none" and spec.uses_plugin
    if setup.provider.own_plugin_switch and not uses_own_plugin:
        labels[setup.provider.own_plugin_switch] = "true"
    if setup.install == "none":
        return labels
    if spec.mig and setup.install == "gpu-operator":
        labels[v.MIG_CONFIG] = name
        # The GPU Operator's MIG manager selects this label, which GFD would otherwise set.
        if not setup.gfd and spec.labels.get(v.MIG_CAPABLE) != "true":
            labels[v.MIG_CAPABLE] = "true"
    if not spec.uses_plugin:
        labels[v.DEPLOY_PLUGIN] = "false"
    elif name not in setup.default_pools and (spec.sharing or spec.mig or setup.default_pools):
        labels[v.PLUGIN_CONFIG] = name if spec.sharing or spec.mig else UNSHARED
    return labels


def _single(labels: Mapping[str, str]) -> Values:
    return {key: (value,) for key, value in labels.items()}


def _spellings(spec: PoolSpec, types: Sequence[GpuType], key: str) -> tuple[str, ...]:
    """Return the values that the label `key` may have for these GPU types.

    If the pool's `gpus` name a type by one of its label values, return only that value for the
    type.
    """
    written = {product_label(group.type).lower() for group in spec.gpus}
    found: list[str] = []
    for gpu in types:
        if not (values := gpu.spellings.get(key)):
            return ()
        found += [value for value in values if value.lower() in written] or values
    return tuple(dict.fromkeys(found))


def _provided(spec: PoolSpec, types: Sequence[GpuType], provider: Provider) -> Values:
    """Return the labels that the provider sets on nodes with these GPU types."""
    by_gpu_type = {key: _spellings(spec, types, key) for key in provider.gpu_labels}
    return _single(provider.fixed_labels) | {key: vs for key, vs in by_gpu_type.items() if vs}


def bare_product(label: str) -> str:
    """Strip the sharing and MIG suffixes from a value of `nvidia.com/gpu.product`."""
    return label.removesuffix("-SHARED").split("-MIG-")[0]


def _discovered(
    spec: PoolSpec, devices: Sequence[Device], config: Json, setup: PluginSetup
) -> Values:
    """Return the labels that GPU Feature Discovery sets on the pool's nodes."""
    types = list(dict.fromkeys(device.gpu for device in devices))
    mig_strategy = setup.mig_strategy_on(spec) if spec.mig else "none"
    strategy, block = sharing_block(config) if mig_strategy != "mixed" else ("none", {})
    first_entry = block.get("resources", [{}])[0]
    keeps_name = bool(block) and not (block["renameByDefault"] or "rename" in first_entry)
    suffixes = ["-SHARED" if keeps_name else ""]
    strategies, replicas = [strategy], [str(first_entry.get("replicas", 1))]
    if block and setup.install == "daemonset":  # GFD may then run without our config
        suffixes, strategies, replicas = [*suffixes, ""], [strategy, "none"], [*replicas, "1"]
    products = _spellings(spec, types, v.PRODUCT)
    if v.PRODUCT in spec.labels:
        products = (bare_product(spec.labels[v.PRODUCT]),)
    per_type = [sum(device.gpu == gpu for device in devices) for gpu in types]
    if mig_strategy == "single":
        products = tuple(f"{product}-MIG-{devices[0].mig}" for product in products)
    elif spec.mig:
        per_type = [count // sum(spec.mig.values()) for count in per_type]
    memory = [d.memory if mig_strategy == "single" else d.gpu.memory for d in devices]
    labels = {
        v.PRODUCT: [product + suffix for product in products for suffix in suffixes],
        v.SHARING_STRATEGY: strategies,
        v.COUNT: [str(count) for count in per_type],
        v.MEMORY: [str(size // MIB) for size in memory],
        v.REPLICAS: replicas if mig_strategy != "mixed" else [],
        v.PCI_PRESENT: ["true"],
        v.PRESENT: ["true"] if setup.install == "gpu-operator" else [],
    }
    return {key: tuple(dict.fromkeys(values)) for key, values in labels.items() if values}
