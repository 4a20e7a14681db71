"""The registry: every integration, in the order in which each stage asks them.

Each function imports what it lists when it is first called, so a command loads only what it needs.
"""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fleetgen.pipeline import Registry


@cache
def registry() -> "Registry":
    """Return what the pipeline needs. Importing an integration also registers its rules."""
    from fleetgen.integrations import arc, clouds, dra, karpenter, koordinator, nvidia
    from fleetgen.integrations.clouds import autoscaler_rules  # noqa: F401
    from fleetgen.integrations.karpenter.placement import guarded
    from fleetgen.integrations.scheduler import render as scheduler
    from fleetgen.integrations.scheduler import rules as _scheduler_rules  # noqa: F401
    from fleetgen.integrations.workloads import generated, layouts, manifest, synced_jobs  # noqa: F401
    from fleetgen.pipeline import Registry
    from fleetgen.placement.group import PlacementHooks
    from fleetgen.render.tree import Renderers

    allocators = {
        each.name: each for each in (nvidia.DevicePlugin(), dra.Dra(), koordinator.Koordinator())
    }
    return Registry(
        providers=clouds.PROVIDERS,
        allocators=allocators,
        kinds={
            "runner": arc,
            "manifest": manifest,
            **dict.fromkeys(generated.API_VERSIONS, generated),
        },
        layouts=layouts.LAYOUTS,
        placement=PlacementHooks(granters=allocators, borrower_guards=[guarded]),
        renderers=Renderers(
            for_nodes=[
                nvidia.output.render,
                dra.output.render,
                koordinator.output.render,
                karpenter.render,
            ],
            for_scheduling=[scheduler.render],
            for_pods=[arc.render, manifest.render, generated.render],
        ),
    )
