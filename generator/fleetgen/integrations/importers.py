"""The integrations that take part in `fleetgen import`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fleetgen.commands.importing.importer import Importer


def importers() -> "list[type[Importer]]":
    """Return the importers, in the order of their notes and of their keys in the policy."""
    from fleetgen.integrations.arc.importer import ArcImporter
    from fleetgen.integrations.karpenter.importer import KarpenterImporter
    from fleetgen.integrations.nvidia.importer import NvidiaImporter
    from fleetgen.integrations.workloads.importer import ManifestImporter

    return [ArcImporter, NvidiaImporter, ManifestImporter, KarpenterImporter]
