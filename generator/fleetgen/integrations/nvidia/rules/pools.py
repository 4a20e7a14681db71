"""Rules on the labels and names that select a pool's device plugin config."""

from collections.abc import Iterator

from fleetgen.core.checks import WARNING, check
from fleetgen.core.errors import CONFLICTING_KEYS, INVALID_NAME
from fleetgen.core.findings import Finding
from fleetgen.core.source import reads_as_text
from fleetgen.inventory import vocabulary as v
from fleetgen.inventory.cluster import StatedPool
from fleetgen.inventory.plugin import UNSHARED
from fleetgen.placement.placed import PlacedCluster


@check("undeclared-sharing", WARNING)
def undeclared_sharing(cluster: PlacedCluster) -> Iterator[Finding]:
    """A pool's `labels` show that its GPUs are shared or partitioned with MIG, but the pool has
    no matching `sharing` or `mig`, so fleetgen treats them as whole GPUs."""
    provider_sharing = cluster.provider.own_sharing
    labels_by_key = {"sharing": [v.SHARING_STRATEGY], "mig": [v.MIG_CONFIG]}
    if provider_sharing:
        labels_by_key = {
            "sharing": [v.SHARING_STRATEGY, provider_sharing.strategy_label],
            "mig": [v.MIG_CONFIG, provider_sharing.profile_label],
        }
    for spec in map(cluster.spec_of, cluster.plugin_pools):
        for key in (name for name in labels_by_key if not spec.states(name)):
            for label in labels_by_key[key]:
                if spec.labels.get(label, "none") not in ("none", "all-disabled"):
                    yield Finding(
                        spec.at("labels", label),
                        "pods that ask for a whole GPU would get a part of one on these nodes",
                        f"describe that with `{key}`",
                        also_about=[spec],
                    )


@check()
def plugin_config_name(pool: StatedPool) -> Iterator[Finding]:
    """Reject a config label on an unshared pool, or a pool name that cannot name a config."""
    name, spec, cluster = pool.name, pool.spec, pool.cluster
    picks_config = spec.labels.get(v.PLUGIN_CONFIG, UNSHARED) != UNSHARED and spec.uses_plugin
    if (
        picks_config
        and pool.is_all_nvidia
        and cluster.plugin.install != "none"
        and not (spec.sharing or spec.mig)
    ):
        yield CONFLICTING_KEYS.at(
            spec.at("labels", v.PLUGIN_CONFIG),
            f'pool "{name}" has no plugin config, so this label selects a missing config '
            "or that of another pool",
            "remove the label, and give the pool its `sharing` or `mig`",
        )
    is_safe_key = name[0].isalpha() and reads_as_text(name) and name != UNSHARED
    if (spec.sharing or spec.mig) and (not is_safe_key or name == "all-disabled"):
        yield INVALID_NAME.at(
            spec.at(),
            f'"{name}" is not a valid plugin config name, and this pool\'s config is named after the pool',
            f"start with a letter, and avoid `{UNSHARED}` and YAML keywords such as `on`",
        )
