"""Runs the pods of objects through fit and the rules, as the roles of a manifest that no policy changes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from fleetgen.commands.fit.topology import off_unlabelled_nodes
from fleetgen.core.checks import findings_on, is_ignored
from fleetgen.core.credentials.documents import find_credentials
from fleetgen.core.findings import Finding, Report
from fleetgen.core.source import Node
from fleetgen.inventory.pool import Pool
from fleetgen.inventory.vocabulary import HOSTNAME
from fleetgen.kube.objects import group_and_kind, is_live, title_of
from fleetgen.pipeline import Registry
from fleetgen.placement.group import PodGroup
from fleetgen.placement.no_fit import no_fit
from fleetgen.placement.place import place
from fleetgen.placement.placed import PlacedCluster, PlacedPodSet, PlacedWorkload
from fleetgen.policy.document import Entry
from fleetgen.policy.entries import WorkloadSpec
from fleetgen.render.kind import Workload
from fleetgen.rules.credentials import LITERAL_CREDENTIAL, credential_finding
from fleetgen.rules.spread_rules import UNSTATED_TOPOLOGY
from fleetgen.rules.stages import WorkloadChecks
from fleetgen.scheduling.filters import Fit
from fleetgen.scheduling.requirements import selected_labels
from fleetgen.scheduling.spacing import topology_keys


def workloads_of(objects: Iterable[Node], registry: Registry, report: Report) -> list[Workload]:
    """One for each object that can be read."""
    workloads = []
    for document in objects:
        report.mask.learn(find_credentials(document))
        spec = WorkloadSpec.parse(Node({}, document.position))
        entry = Entry("object", "", spec, document.position, None, (document,), title_of(document))
        with report.collecting():
            pod_sets = {
                each.name: replace(each, must_fit=False)
                for each in registry.kinds["manifest"].pod_sets(entry)
            }
            workloads.append(Workload(entry, pod_sets, None))
    return workloads


def selected_keys(workloads: Iterable[Workload]) -> set[str]:
    """The labels in which the nodes of one pool must agree. Each is its own host in any pool."""
    pod_sets = [pods for each in workloads for pods in each.pod_sets.values()]
    counted_by = {key for pods in pod_sets for key in topology_keys(pods.spec)} - {HOSTNAME}
    return selected_labels(pods.template for pods in pod_sets) | counted_by


def judge(
    workloads: Sequence[Workload],
    cluster: PlacedCluster,
    report: Report,
    are_nodes_exact: bool = False,
) -> list[PlacedPodSet]:
    placed, checks = [], WorkloadChecks(report, [cluster.spec])
    for workload in workloads:
        with report.collecting():
            pod_sets = list(workload.pod_sets.values())
            by_name = place(pod_sets, _for(workload, cluster), is_rendered=False)
            if are_nodes_exact:
                by_name = {name: off_unlabelled_nodes(each) for name, each in by_name.items()}
            placed.append(result := PlacedWorkload(workload.entry, cluster, by_name))
            checks.before_placement(workload, cluster)
            checks.after_placement(result)
            report.add(*_without_a_pool(result))
            if pod_sets and not is_ignored(LITERAL_CREDENTIAL.name, cluster.spec):
                report.add(*map(credential_finding, find_credentials(workload.entry.objects[0])))

    # Each file by itself, as a folder may hold alternatives. Findings on the pools are left out.
    for file, own in groupby(placed, lambda each: each.entry.position.file):
        alone = replace(cluster, workloads=tuple(own))
        found = (each for each in findings_on(alone, cluster.spec) if each.position.file == file)
        report.add(
            *(f for f in found if not (are_nodes_exact and f.rule.name == UNSTATED_TOPOLOGY))
        )
    return [pods for workload in placed for pods in workload.pod_sets.values()]


def _for(workload: Workload, cluster: PlacedCluster) -> PlacedCluster:
    """A live Pod has passed admission, so its provider will add no toleration to it."""
    [document] = workload.entry.objects
    if not is_live(document) or group_and_kind(document) != ("", "Pod"):
        return cluster
    provider = replace(cluster.provider, tolerates_resources=False, added_taints=())
    return replace(cluster, provider=provider)


def _without_a_pool(workload: PlacedWorkload) -> Iterator[Finding]:
    for placed in (each for each in workload.scheduled if not each.pools):
        group = PodGroup(placed.pods, (), placed.cluster)
        yield from no_fit(group, _with_fixes_by_hand(placed.fits)).findings


def _with_fixes_by_hand(fits: Mapping[Pool, Fit]) -> dict[Pool, Fit]:
    return {
        pool: fit._replace(
            failures=tuple(
                m if m.by_hand is None else m._replace(fix=m.by_hand) for m in fit.failures
            )
        )
        for pool, fit in fits.items()
    }
