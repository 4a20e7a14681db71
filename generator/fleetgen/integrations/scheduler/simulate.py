"""Starts the schedulers that a cluster would have."""

from contextlib import suppress

from fleetgen.commands.control_plane.api import Rejected
from fleetgen.commands.control_plane.plane import ControlPlane
from fleetgen.core.yaml_in import load
from fleetgen.integrations.scheduler.render import CONFIG_KEY, profile
from fleetgen.policy.clusters import DEFAULT_SCHEDULER
from fleetgen.render.parts import SCHEDULER
from fleetgen.render.tree import Tree


def start_schedulers(plane: ControlPlane, tree: Tree) -> None:
    """Start the default scheduler, plus the policy's scheduler as a profile or a second process."""
    spec = tree.cluster.spec.scheduler
    if spec and not spec.install:
        profiles = {DEFAULT_SCHEDULER: {"schedulerName": DEFAULT_SCHEDULER}}
        profiles[spec.name] = profile(tree.cluster, spec)
        plane.start_scheduler(list(profiles.values()))
        return
    plane.start_scheduler()
    if spec:
        start_rendered_scheduler(plane, tree)


def start_rendered_scheduler(plane: ControlPlane, tree: Tree) -> None:
    """Start the second scheduler with its rendered configuration, lease and ServiceAccount."""
    files = (
        manifest.file
        for manifest in tree.manifests
        if manifest.file.path.startswith(f"{SCHEDULER}/")
    )
    objects = {document["kind"]: document for file in files for document in load(file.text)}
    account = objects["ServiceAccount"]
    with suppress(Rejected):  # the namespace may already exist
        metadata = {"name": account["metadata"]["namespace"]}
        plane.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    for document in objects.values():
        plane.api.create(document)
    [config] = load(objects["ConfigMap"]["data"][CONFIG_KEY])
    plane.start_second_scheduler(config, account)
