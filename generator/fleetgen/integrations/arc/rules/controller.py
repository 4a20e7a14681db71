"""Rules on whether the cluster's ARC controller will serve its scale sets."""

import re
from collections.abc import Iterator

from fleetgen.core.checks import WARNING, check
from fleetgen.core.errors import CONFLICTING_KEYS, OWNED_KEY, UNSUPPORTED_VERSION
from fleetgen.core.findings import Finding
from fleetgen.integrations.arc.chart import CONTROLLER_IMAGE, deletes_sets_of
from fleetgen.integrations.arc.scale_sets import ARGO_TRACKING_LABELS, scale_sets_in
from fleetgen.inventory.cluster import Cluster
from fleetgen.placement.placed import PlacedCluster
from fleetgen.policy.arc import Arc
from fleetgen.policy.document import Entry
from fleetgen.policy.fields import release_of
from fleetgen.render.parts import unused_chart_keys


@check()
def controller_values(cluster: Cluster) -> Iterator[Finding]:
    """Report controller chart settings that have no effect when fleetgen does not install the
    controller.
    """
    controller = cluster.spec.arc.controller
    return unused_chart_keys("controller", controller, controller.install)


@check()
def served_by_the_controller(entry: Entry) -> Iterator[Finding]:
    """Reject a scale set whose version, controller or namespace does not match the cluster's ARC
    controller.
    """
    if (spec := entry.runner) and "scale-set" in spec.formats and entry.cluster_spec:
        cluster_arc = entry.cluster_spec.arc
        yield from _version_conflicts(spec.arc, cluster_arc)
        if spec.arc.controller.install and cluster_arc.controller.install:
            yield from _account_conflicts(spec.arc, cluster_arc)
            yield from _watched_namespace(entry.namespace, cluster_arc)


def _tagged_version(arc: Arc) -> str | None:
    """Return the ARC version in the controller's image tag, or None if the tag is not a version."""
    tag = arc.controller.source.child("values", "image", "tag").text
    found = re.match(r"v?[0-9]{1,9}\.[0-9]{1,9}\.[0-9]{1,9}(?=@|$)", tag or "")
    return found[0] if found else None


def _has_own_image(arc: Arc) -> bool:
    repository = arc.controller.source.child("values", "image", "repository").text
    return repository not in (None, CONTROLLER_IMAGE)


def _version_conflicts(runner_arc: Arc, cluster_arc: Arc) -> Iterator[Finding]:
    """Reject a scale set whose chart version the controller would delete.

    The controller compares the chart version with the version that its own image was built as.
    """
    by_tag = None if _has_own_image(cluster_arc) else _tagged_version(cluster_arc)
    running = by_tag or cluster_arc.version
    if deletes_sets_of(running, runner_arc.version):
        yield UNSUPPORTED_VERSION.at(
            cluster_arc.controller.at("values", "image", "tag")
            if by_tag
            else runner_arc.at("version"),
            f"the controller ({running}) would delete a scale set of {runner_arc.version}",
            "remove the tag, and set arc.version"
            if by_tag
            else "use one version in the whole cluster",
        )


@check("controller-image-version", WARNING)
def controller_image_version(cluster: PlacedCluster) -> Iterator[Finding]:
    """The ARC controller's image comes from a custom repository, and its tag names a version that
    would delete the cluster's scale sets. This is a warning because a mirror's tags are ARC
    versions, but a fork's tags may not be.
    """
    arc, tag = cluster.spec.arc, _tagged_version(cluster.spec.arc)
    if tag and _has_own_image(arc) and scale_sets_in(cluster) and deletes_sets_of(tag, arc.version):
        yield Finding(
            arc.controller.at("values", "image", "tag"),
            f"if this image was built as ARC {tag}, it deletes the scale sets of {arc.version}",
            f"remove the tag, or ignore this if the image was built as {arc.version}",
        )


def _account_conflicts(runner_arc: Arc, cluster_arc: Arc) -> Iterator[Finding]:
    """Reject settings under which a scale set grants its Role to the wrong ServiceAccount.

    A scale set grants permissions to one ServiceAccount, which must be the controller's.
    """
    referenced, installed = runner_arc.controller, cluster_arc.controller
    if (referenced.namespace, referenced.account) != (installed.namespace, installed.account):
        yield CONFLICTING_KEYS.at(
            runner_arc.at("controller"),
            "this is not the controller that fleetgen installs in the cluster",
            "move the setting to the cluster's `arc`, or add `install: false` to it",
        )
    for path, key, expected in (
        ("serviceAccount.name", "serviceAccount", installed.account),
        ("namespaceOverride", "namespace", installed.namespace),
    ):
        written = installed.source.child("values", *path.split("."))
        if written.text and written.text != expected:
            yield OWNED_KEY.at(
                written.position,
                f"the scale sets would grant their permissions to {expected}, and not to this controller",
                f"set it through arc.controller.{key}",
            )


def _watched_namespace(namespace: str, cluster_arc: Arc) -> Iterator[Finding]:
    """Reject a `watchSingleNamespace` flag that excludes the scale set's namespace."""
    watched = cluster_arc.controller.source.child("values", "flags", "watchSingleNamespace")
    # The controller's own namespace is no exception: there it may list scale sets, but not update them.
    if watched.text and namespace != watched.text:
        yield CONFLICTING_KEYS.at(
            watched.position,
            f"the controller would not serve the scale sets in {namespace}",
            f"remove this, or set arc.namespace to {watched.text}",
        )


@check("chart-owned-secret", WARNING)
def chart_owned_secret(entry: Entry) -> Iterator[Finding]:
    """`arc.secret` names a Secret that ARC's chart created from inline credentials. The chart's
    next upgrade deletes that Secret.
    """
    if (spec := entry.runner) and (spec.arc.secret or "").endswith("-gha-rs-github-secret"):
        yield Finding(
            spec.arc.at("secret"),
            "a Secret of this name belongs to ARC's chart, and the first sync deletes it",
            "copy its data to a Secret with another name, and set arc.secret to that name",
        )


@check("label-propagation", WARNING)
def label_propagation(cluster: PlacedCluster) -> Iterator[Finding]:
    """ARC copies Argo CD's tracking label to listeners, which Argo CD then prunes in a loop.
    fleetgen can prevent this only when it installs the controller.
    """
    gitops, controller = cluster.spec.gitops, cluster.spec.arc.controller
    if not gitops or gitops.tool != "argocd" or not scale_sets_in(cluster):
        return
    flags, key = controller.source.child("values", "flags"), "excludeLabelPropagationPrefixes"
    excluded = tuple(item.text or "" for item in flags.child(key).items)
    if not controller.install:
        yield Finding(
            controller.at("install"),
            "the ARC controller is managed elsewhere, and may copy Argo CD's label to listeners",
            f"add Argo CD's label to its flags.{key}, then ignore this",
        )
    elif release_of(cluster.spec.arc.version) == (0, 9, 2):  # copies labels, but lacks the flag
        yield Finding(
            cluster.spec.arc.at("version"),
            "ARC 0.9.2 copies Argo CD's label to listeners, and has no flag to prevent it",
            "set arc.version to 0.9.3 or later",
        )
    elif key in flags.entries and not any(x.startswith(excluded) for x in ARGO_TRACKING_LABELS):
        yield Finding(
            flags.at(key),
            "this list replaces the generated one, so Argo CD's label would be copied to listeners",
            f"add {' and '.join(ARGO_TRACKING_LABELS)} to it",
        )
