"""Flux: a root Kustomization, one more for each stage, and a HelmRelease for each release."""

import re
from collections.abc import Iterator
from dataclasses import replace

from fleetgen.core.data import Json, digest
from fleetgen.core.source import Node
from fleetgen.core.yaml_out import dump
from fleetgen.kube.names import slug
from fleetgen.policy.clusters import GitOps
from fleetgen.policy.merge import merge
from fleetgen.render.gitops.layout import Layout, Stage, patched
from fleetgen.render.parts import CONTROLLERS, File, Release, UndeclaredField

_WATCHED = {"reconcile.fluxcd.io/watch": "Enabled"}  # an edit upgrades the release at once


def render(layout: Layout) -> Iterator[File]:
    root = layout.name("root")
    source = {"kind": "GitRepository", "name": root}
    if not layout.gitops.repo:
        source |= {"name": "flux-system", "namespace": "flux-system"}
    after = None
    for stage in layout.stages:
        name = layout.name(stage.name)
        text = layout.document(
            "flux-kustomization",
            metadata=layout.metadata(name, is_kept=False),
            source=source,
            path=layout.path(stage.folder),
            is_kept=stage.is_kept,
            after=after,
        )
        yield layout.file(f"gitops/{stage.name}.yaml", text)
        if stage.releases:
            files = list(_releases(layout, stage))
            yield from (*files, layout.listing(stage.folder, (file.path for file in files)))
        after = name
    yield layout.listing("gitops", (f"gitops/{stage.name}.yaml" for stage in layout.stages))
    text = layout.document(
        "flux-root",
        metadata=layout.metadata(root, is_kept=False),
        ref=_reference(layout.gitops.revision),
        source=source,
        path=layout.path("gitops"),
        is_kept=False,
        after=None,
    )
    yield layout.file("gitops/root.yaml", text)


def _reference(revision: str) -> Json:
    if re.fullmatch(r"[0-9a-f]{40}", revision):
        return {"commit": revision}
    return {"name" if revision.startswith("refs/") else "branch": revision}


def _chart_name(release: Release) -> str:
    """Return the name of the Flux source for a release's chart.

    Runner scale sets that differ in chart version or repository each need a source of their own.
    """
    chart = release.chart
    if release.stage is CONTROLLERS:
        return chart.name
    name = slug(f"{chart.name}-{chart.version}")
    return f"{name}-{digest(chart.mirror)}" if chart.mirror else name


def chart_source_patch(gitops: GitOps) -> Node | None:
    """Return `chartSource` as a patch, moving every key but `metadata` and `spec` under `spec`."""
    if not (given := gitops.chart_source):
        return None
    loose = given.without("metadata", "spec")
    return merge(Node({"spec": loose}, given.position), given.without(*loose.entries))


def _removal(field: UndeclaredField) -> Json:
    """Return a kustomize patch that removes the field, and does not fail if a chart drops it."""
    nulled: Json = {field.path[-1]: None}
    for key in reversed(field.path[:-1]):
        nulled = {key: nulled}
    identity = {"apiVersion": field.api_version, "kind": field.kind, "metadata": {"name": "any"}}
    return {"target": {"kind": field.kind}, "patch": dump(identity | nulled)}


def _releases(layout: Layout, stage: Stage) -> Iterator[File]:
    for name, chart in {_chart_name(r): r.chart for r in stage.releases}.items():
        metadata = layout.metadata(layout.name("chart", name), stage.is_kept)
        text = layout.document("flux-chart", metadata=metadata, chart=chart)
        patch = chart_source_patch(layout.gitops)
        file = layout.file(f"{stage.folder}/chart-{name}.yaml", patched(text, patch))
        yield replace(file, source=patch) if patch else file
    for release in stage.releases:
        name = layout.release_name(release)
        helm_release = layout.document(
            "flux-release",
            metadata=layout.metadata(name, stage.is_kept),
            release=release,
            removal=release.undeclared_field and _removal(release.undeclared_field),
            chart_source=layout.name("chart", _chart_name(release)),
            after=layout.name("controller", release.after) if release.after else None,
        )
        helm_release = patched(helm_release, layout.gitops.patch)
        metadata = layout.metadata(name, stage.is_kept, labels=_WATCHED)
        values = layout.document("flux-values", metadata=metadata, text=release.file.text)
        yield layout.file(f"{stage.folder}/release-{release.name}.yaml", helm_release, values)
