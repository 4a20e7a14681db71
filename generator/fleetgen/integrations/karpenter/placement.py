"""Lets a borrower use the GPU nodes that exist, without making Karpenter launch one.

Karpenter launches no node for a term that needs a label which no NodePool declares. So the term for
GPU nodes needs one that GPU feature discovery sets only once a node runs.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fleetgen.core.data import dig, unique
from fleetgen.inventory import vocabulary as v
from fleetgen.inventory.cluster import Cluster
from fleetgen.inventory.node_pools import REQUIREMENTS
from fleetgen.inventory.pool import Origin, Pool
from fleetgen.placement.group import PodGroup
from fleetgen.placement.patch import PodPatch, Reason
from fleetgen.scheduling.requirements import PREFERRED, PodRequirements, selected_labels
from fleetgen.scheduling.selectors import Requirement, Term, holds, show_term

_SET_ONCE_RUNNING = (v.COUNT, v.PRODUCT, v.MEMORY)


def guarded(group: PodGroup, patch: PodPatch, wanted: Sequence[Pool]) -> PodPatch:
    cluster = group.cluster
    if not cluster.provider.provisioner:
        return patch
    gpu_pools = [pool for pool in wanted if pool.gpu_types]
    cpu_pools = [pool for pool in wanted if not pool.gpu_types]
    # Unless its selectors rule them out, it may also use CPU nodes that no pool describes.
    has_selectors = patch.required or PodRequirements.of(group.host.spec).required_labels
    needs_gpu_nodes = wanted and not cpu_pools and has_selectors
    if needs_gpu_nodes and any(pool.can_grow for pool in cluster.pools):
        patch = _without_vain_preference(patch, wanted)
    label = _label_set_once_running(cluster, gpu_pools, _labels_in_use(group, patch))
    if not label or (cluster.pools and not any(pool.can_grow for pool in gpu_pools)):
        return patch

    def narrowed(pools: Sequence[Pool], by: Requirement) -> list[Term]:
        useful = [t for t in patch.required if any(holds(t, pool.labels) for pool in pools)]
        return [tuple(unique([*term, by])) for term in useful] if patch.required else [(by,)]

    without_gpus = Requirement(cluster.provider.node_label, "DoesNotExist")
    to_launch = [] if needs_gpu_nodes else narrowed(cpu_pools, without_gpus)
    to_borrow = narrowed(gpu_pools, Requirement(label, "Exists"))
    whys = dict.fromkeys(to_launch, "Karpenter may launch CPU nodes for it")
    whys |= dict.fromkeys(to_borrow, "only a running GPU node has that, so none is launched for it")
    # Karpenter gives up required terms, from the front, before it gives up any preference.
    terms = to_borrow + to_launch if _may_need_relaxing(group, patch) else to_launch + to_borrow
    reasons = (*patch.reasons, *(Reason(f"may use {show_term(t)}", whys[t]) for t in terms))
    return replace(patch, required=tuple(terms), launches_no_gpu_node=True, reasons=reasons)


def _without_vain_preference(patch: PodPatch, wanted: Sequence[Pool]) -> PodPatch:
    """Karpenter would launch a node that meets it, which the pod could not use."""
    is_met = any(holds(term, pool.labels) for _, term in patch.preferred for pool in wanted)
    return patch if is_met else patch.without_preference()


def _labels_in_use(group: PodGroup, patch: PodPatch) -> set[str]:
    """Karpenter joins all that a pod asks of one label, and the result may let the label be absent."""
    terms = (*patch.required, *(term for _, term in patch.preferred))
    return selected_labels([group.host.template]) | {each.key for term in terms for each in term}


def _label_set_once_running(
    cluster: Cluster, gpu_pools: Sequence[Pool], in_use: set[str]
) -> str | None:
    if not cluster.plugin.gfd:
        return None
    declared = {key for pool in cluster.pools for key in _declared_labels(cluster, pool)}
    discovered = [pool.labels.set_by(Origin.DISCOVERY) for pool in gpu_pools]
    usable = (key for key in _SET_ONCE_RUNNING if all(key in each for each in discovered))
    return next((key for key in usable if key not in declared | in_use), None)


def _declared_labels(cluster: Cluster, pool: Pool) -> Iterator[str | None]:
    """Those that its NodePool has, or may have as the policy states them."""
    own = cluster.spec_of(pool).source.child("nodePool", *REQUIREMENTS)
    yield from (requirement.child("key").text for requirement in own.items)
    yield from pool.labels.set_by(Origin.POLICY)


def _may_need_relaxing(group: PodGroup, patch: PodPatch) -> bool:
    """Whether a soft rule can stand in the way of a CPU node that Karpenter could launch."""
    spec, taints = group.host.spec, (t for pool in group.cluster.pools for t in pool.taints)
    kinds = ("nodeAffinity", "podAffinity", "podAntiAffinity")
    spreads = spec.get("topologySpreadConstraints", ())
    return bool(
        group.intent.prefer_pools
        or any(dig(spec, "affinity", kind, PREFERRED) for kind in kinds)
        or any(each["whenUnsatisfiable"] == "ScheduleAnyway" for each in spreads)
        or not all(taint.blocks_scheduling for taint in taints)
    )
