"""What the integrations add to the commands that review a policy, in the order they are asked."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fleetgen.commands.diff.differ import Differ
    from fleetgen.commands.drift.detector import Detector


def differs() -> "list[Differ]":
    """Return what the integrations add to `diff`."""
    from fleetgen.integrations.arc.diff import ArcDiffer
    from fleetgen.integrations.karpenter.diff import KarpenterDiffer
    from fleetgen.integrations.nvidia.diff import NvidiaDiffer
    from fleetgen.integrations.scheduler.diff import SchedulerDiffer

    return [ArcDiffer(), NvidiaDiffer(), KarpenterDiffer(), SchedulerDiffer()]


def drift_detectors() -> "list[Detector]":
    """Return what the integrations add to `drift`."""
    from fleetgen.integrations.arc.drift import ArcDetector
    from fleetgen.integrations.karpenter.drift import KarpenterDetector
    from fleetgen.integrations.nvidia.drift import NvidiaDetector

    return [ArcDetector(), NvidiaDetector(), KarpenterDetector()]
