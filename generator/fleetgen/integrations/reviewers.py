"""What the integrations add to the commands that review a policy, in the order they are asked."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fleetgen.commands.diff.differ import Differ
    from fleetgen.commands.drift.detector import Detector
    from fleetgen.commands.simulate.run import SchedulerStarter
    from fleetgen.commands.verify.run import RuntimeClassSource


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


def runtime_class_sources() -> "list[RuntimeClassSource]":
    """Return what tells `verify` of the RuntimeClasses that rendered controllers create."""
    from fleetgen.integrations.nvidia.verify import runtime_classes

    return [runtime_classes]


def scheduler_starter() -> "SchedulerStarter":
    """Return what starts a cluster's schedulers for `simulate`."""
    from fleetgen.integrations.scheduler.simulate import start_schedulers

    return start_schedulers
