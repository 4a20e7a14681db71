"""Renders the GPU Operator's Helm release, with the plugin's configs and the MIG layouts."""

from collections.abc import Iterator, Sequence

from fleetgen.core.data import Json, digest, present
from fleetgen.core.source import Node
from fleetgen.core.yaml_out import dump
from fleetgen.integrations.nvidia.common import (
    config_texts,
    discovery_worker,
    node_discovery,
    nvidia_tolerations,
)
from fleetgen.integrations.nvidia.installed_operator import Operator
from fleetgen.inventory.cluster import Cluster
from fleetgen.inventory.mig import layout_of
from fleetgen.inventory.pool import Pool
from fleetgen.policy.fields import minor_of
from fleetgen.policy.merge import merge
from fleetgen.render.parts import (
    GPU_TOLERATION,
    NODE_CRITICAL,
    Chart,
    Component,
    Part,
    Release,
    controller,
    turned_off_at,
)
from fleetgen.scheduling.requirements import requiring
from fleetgen.scheduling.selectors import Requirement

OPERATOR_CHART = "gpu-operator"
_OPERATOR_REPOSITORY = "https://helm.ngc.nvidia.com/nvidia"


def render(cluster: Cluster) -> Iterator[Part]:
    setup, spec = cluster.plugin, cluster.spec.device_plugin
    image = _operator_image(spec.image) if spec.image else {}
    plugin = _config_map("device-plugin", config_texts(cluster)) | {"default": setup.default_config}
    layouts = _mig_layouts(cluster)
    values = {
        "devicePlugin": image | {"config": plugin} if cluster.plugin_pools else {"enabled": False},
        "gfd": {"enabled": setup.gfd} | image,
        "mig": {"strategy": setup.mig_strategy} if layouts or spec.mig_strategy else None,
        "migManager": {"config": _config_map("mig-layouts", layouts)} if layouts else None,
        "daemonsets": {"tolerations": nvidia_tolerations(cluster)},
        "node-feature-discovery": discovery_worker(cluster, "control-plane"),
    }
    version = f"v{setup.version.removeprefix('v')}"
    chart = Chart(_OPERATOR_REPOSITORY, OPERATOR_CHART, version, spec.repository)
    owner = _with_providers_driver(Operator(cluster), has_mig=bool(layouts))
    release = controller(
        "nvidia",
        spec.release or chart.name,
        setup.namespace,
        chart,
        present(values),
        owner,
        chart.name,
    )
    yield release
    yield from _components(cluster, release)


def _with_providers_driver(operator: Operator, has_mig: bool) -> Node:
    """Return `devicePlugin` with the Helm values needed to use the cloud provider's driver.

    The values come from NVIDIA's guide to GKE. Any value that the policy sets is kept.
    """
    cluster, root = operator.cluster, operator.driver_root
    owner = cluster.spec.device_plugin.source
    if not cluster.provider.driver_root or operator.installs_driver:
        return owner
    is_old = minor_of(cluster.plugin.version) < (25, 10)
    reads_file = [{"name": "RUNTIME_CONFIG_SOURCE", "value": "file"}]
    needed: Json = {
        "driver.enabled": False,
        "hostPaths.driverInstallDir": root,
        "toolkit.installDir": root,
        "toolkit.env": reads_file if cluster.spec.minor_version >= 33 else None,
        "migManager.env": [{"name": "WITH_REBOOT", "value": "true"}] if has_mig else None,
        **dict.fromkeys(("cdi.enabled", "cdi.default") if is_old else (), True),
    }
    for path, value in present(needed).items():
        section, key = path.split(".")
        user_value = operator.value(section).entries.get(key)
        if user_value is None or (key == "env" and isinstance(user_value.value, list)):
            merged = _with_variables(user_value, value) if user_value else value
            owner = merge(owner, Node.of({"values": {section: {key: merged}}}, owner.position))
    return owner


def _with_variables(user_env: Node, needed: list[Json]) -> list[Node | Json]:
    """Append the needed environment variables that the policy's `env` list does not set.

    The lists must be joined here, because the policy's list would replace the generated list.
    """
    names = {variable.child("name").text for variable in user_env.items}
    return [*user_env.items, *(variable for variable in needed if variable["name"] not in names)]


def _components(cluster: Cluster, release: Release) -> Iterator[Component]:
    """Yield the GPU Operator's pods, each with the pools that it must be able to run on."""
    user_values, namespace = release.file.source, release.namespace
    daemons: Json = NODE_CRITICAL | release.section("daemonsets")

    def operand(
        name: str, key: str, label: str, pools: Sequence[Pool], tolerations: list[Json]
    ) -> Component:
        """Describe the GPU Operator's DaemonSets that the Helm values configure under `key`.

        The node label `nvidia.com/gpu.deploy.<label>=false` keeps those DaemonSets off a node.
        """
        wanted = Requirement(f"nvidia.com/gpu.deploy.{label}", "NotIn", ("false",))
        values = {
            "affinity": requiring([wanted]),
            "tolerations": tolerations,
            "priorityClassName": daemons["priorityClassName"],
        }
        return Component(
            name,
            namespace,
            values,
            user_values.child(key),
            pools,
            turned_off_at=turned_off_at(user_values, key),
        )

    if pools := [pool for pool in cluster.pools if pool.is_nvidia]:
        shared = daemons.get("tolerations") or [GPU_TOLERATION]
        yield operand("the GPU Operator's DaemonSets", "daemonsets", "operands", pools, shared)
    any_taint = [{"operator": "Exists"}]  # the shared tolerations are checked once, above
    if pools := list(cluster.plugin_pools):
        yield operand("the device plugin", "devicePlugin", "device-plugin", pools, any_taint)
    if pools := [pool for pool in cluster.pools if cluster.spec_of(pool).mig]:
        yield operand("the MIG manager", "migManager", "mig-manager", pools, any_taint)
    yield Component(
        "the GPU Operator",
        namespace,
        NODE_CRITICAL | release.section("operator"),
        user_values.child("operator"),
        is_privileged=False,
    )
    yield from node_discovery(cluster, release, "node-feature-discovery", NODE_CRITICAL)


def _operator_image(image: str) -> Json:
    """Split an image reference into the chart's `repository`, `image` and `version` values."""
    repository, _, last = image.rpartition("/")
    name, _, version = last.partition("@" if "@" in last else ":")
    return {"repository": repository, "image": name.partition(":")[0], "version": version}


def _config_map(purpose: str, data: dict[str, str]) -> Json:
    """Return Helm values for a ConfigMap whose name includes a hash of its content.

    The GPU Operator restarts pods when the name changes, but not when only the content does.
    """
    return {"create": True, "name": f"{purpose}-{digest(data)}", "data": data}


def _mig_layouts(cluster: Cluster) -> dict[str, str]:
    """Return the MIG manager's ConfigMap data, with one layout for each pool that has `mig`."""
    layouts = {
        name: [{"devices": "all", "mig-enabled": True, "mig-devices": layout_of(pool)}]
        for name, pool in cluster.spec.pools.items()
        if pool.mig
    }
    # Custom layouts replace the built-in ones, among them the default for unlabelled nodes.
    configs = {"all-disabled": [{"devices": "all", "mig-enabled": False}], **layouts}
    return {"config.yaml": dump({"version": "v1", "mig-configs": configs})} if layouts else {}
