"""Builds a cluster and its pools by merging their profiles first, then their own keys."""

from collections.abc import Iterator
from functools import partial, reduce
from typing import NamedTuple

from fleetgen.core.errors import MISSING_KEY, UNKNOWN_NAME
from fleetgen.core.findings import Finding, Refusal, Report, refuse_any, suggest
from fleetgen.core.source import Node
from fleetgen.policy.clusters import ClusterSpec
from fleetgen.policy.extends import Profiles, stated_under
from fleetgen.policy.merge import merge
from fleetgen.policy.model import Model
from fleetgen.policy.pools import PoolSpec


class ResolvedCluster(NamedTuple):
    spec: ClusterSpec
    defaults: list[Node]  # the first layers of every runner and workload in the cluster


class ClusterLayers:
    """Resolves the clusters of one policy."""

    def __init__(self, root: Node, entry_profiles: Profiles, report: Report) -> None:
        self._arc = root.child("arc")
        self._entry_profiles = entry_profiles
        self._pool_profiles = Profiles(
            "pool profile", root.child("poolProfiles"), partial(_validate_partial, PoolSpec), report
        )
        self._profiles = Profiles(
            "cluster profile", root.child("clusterProfiles"), self._validate_profile, report
        )

    def resolve(self, cluster: Node) -> ResolvedCluster:
        """Merge a cluster with its profiles, and validate the result.

        Pool settings merge in this order: cluster profiles, then the cluster. At each step, the
        pool's `extends` applies first.
        """
        layers = [
            ClusterSpec.expand(layer) for layer in self._profiles.layers(cluster) or [cluster]
        ]
        merged = reduce(merge, layers)
        refusals: list[Refusal] = []
        if (pools := merged.child("pools")).entries:
            stated, resolved = stated_under("pools", layers), {}
            refusals += map(Refusal, _unknown_pool_removals(stated) if layers[1:] else ())
            for name in (name for name, pool in pools.entries.items() if pool.value is not None):
                try:
                    resolved[name] = self._pool(stated_under(name, stated))
                except Refusal as refusal:
                    refusals.append(refusal)
            merged = merged.with_entries({"pools": Node(resolved, pools.position)})
        try:
            spec = ClusterSpec.parse(self._with_policy_arc(merged))
        except Refusal as refusal:
            refusals.append(refusal)
        if refusals:
            raise Refusal(*(finding for failure in refusals for finding in failure.findings))
        return ResolvedCluster(spec, _defaults(spec, stated_under("defaults", layers)))

    def _pool(self, stated: list[Node]) -> Node:
        return reduce(merge, map(PoolSpec.expand, self._pool_profiles.layers(*stated)))

    def _with_policy_arc(self, cluster: Node) -> Node:
        if not self._arc.entries or isinstance(cluster.value, str | list):
            return cluster
        own = cluster.child("arc")
        arc = self._arc if own.value is None else merge(self._arc, own)
        return cluster.with_entries({"arc": arc})

    def _validate_profile(self, profile: Node) -> None:
        _validate_partial(ClusterSpec, profile)
        self._entry_profiles.layers(ClusterSpec.expand(profile).child("defaults"))
        self._pool_profiles.layers(*profile.child("pools").entries.values())


def _unknown_pool_removals(pools_by_layer: list[Node]) -> Iterator[Finding]:
    """Yield an error for each `pool: null` that names no inherited pool.

    A misspelt name would otherwise leave the inherited pool in place.
    """
    known = [n for layer in pools_by_layer for n, p in layer.entries.items() if p.value is not None]
    for name, pool in pools_by_layer[-1].entries.items():
        if name not in known:
            yield UNKNOWN_NAME.at(
                pool.position, f'there is no pool "{name}" to remove', suggest(name, known)
            )


def _validate_partial(model: type[Model], profile: Node) -> None:
    """Validate a profile, allowing missing keys, because whatever extends it may supply them."""
    try:
        model.parse(profile)
    except Refusal as refusal:
        refuse_any(finding for finding in refusal.findings if finding.rule is not MISSING_KEY)


def _defaults(cluster: ClusterSpec, stated: list[Node]) -> list[Node]:
    arc = Node({"arc": cluster.arc.source}, cluster.at())
    return [merge(arc, stated[0]), *stated[1:]] if stated else [arc]
