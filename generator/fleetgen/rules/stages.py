"""Runs the checks of one workload, stage by stage, for both a policy and the objects given to `fit`."""

from collections.abc import Sequence
from dataclasses import dataclass

from fleetgen.core.checks import findings_on
from fleetgen.core.findings import Ignorer, Report
from fleetgen.placement.group import TargetCluster, UnplacedPodSet
from fleetgen.placement.placed import PlacedWorkload
from fleetgen.render.kind import Workload


@dataclass(frozen=True)
class WorkloadChecks:
    """Adds each stage's findings to `report`, except the warnings that any of `owners` ignores."""

    report: Report
    owners: Sequence[Ignorer | None]

    def run(self, *subjects: object) -> bool:
        """Run the checks that apply to each object, and return whether they found no error.

        All findings are added to the report.
        """
        found = [finding for subject in subjects for finding in findings_on(subject, *self.owners)]
        self.report.add(*found)
        return not any(finding.is_error for finding in found)

    def before_placement(self, workload: Workload, cluster: TargetCluster | None) -> bool:
        """Check a workload's pods, first on their own and then against the cluster.

        Return whether the pods can be placed.
        """
        pod_sets = workload.pod_sets.values()
        self.run(workload, *pod_sets)
        return cluster is not None and self.run(*(UnplacedPodSet(p, cluster) for p in pod_sets))

    def after_placement(self, workload: PlacedWorkload) -> None:
        """Check the placed workload and each of its pod sets."""
        self.run(workload, *workload.pod_sets.values())
