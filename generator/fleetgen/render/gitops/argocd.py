"""Argo CD: a root Application whose children install one release or one folder each."""

from collections.abc import Iterator

from fleetgen.core.data import Json, present
from fleetgen.core.source import Node
from fleetgen.core.yaml_in import read_documents
from fleetgen.policy.merge import merge
from fleetgen.render.gitops.layout import Layout, Stage, patched
from fleetgen.render.parts import File, Release, UndeclaredField, metadata

IN_CLUSTER = {"server": "https://kubernetes.default.svc"}
COMPARE_OPTIONS_KEY = "argocd.argoproj.io/compare-options"
FINALIZER = "resources-finalizer.argocd.argoproj.io"
MARKERS = "gitops/markers"
SYNC_OPTIONS = ("spec", "syncPolicy", "syncOptions")

# The default diff misses the server's defaults inside atomic lists, and so never reaches Synced.
_SERVER_DIFF = {COMPARE_OPTIONS_KEY: "ServerSideDiff=true"}
_LOCAL_DIFF = {COMPARE_OPTIONS_KEY: "ServerSideDiff=false"}
_NEEDED_OPTIONS = ("ServerSideApply", "ApplyOutOfSyncOnly", "PrunePropagationPolicy", "Validate")


def render(layout: Layout) -> Iterator[File]:
    children = []
    for stage in layout.stages:
        if not stage.releases:
            children.append(f"gitops/{stage.name}.yaml")
            yield layout.file(children[-1], _child(layout, stage))
            continue
        paths = {
            f"{stage.folder}/release-{release.name}.yaml": release for release in stage.releases
        }
        yield from (
            layout.file(path, _child(layout, stage, release)) for path, release in paths.items()
        )
        yield from (_marker(layout, stage, release) for release in stage.releases)
        yield layout.listing(stage.folder, paths)
        children.append(stage.folder)
    yield layout.listing("gitops", children)
    root = _application(
        layout,
        metadata=layout.metadata(layout.name("root"), is_kept=False, annotations=_SERVER_DIFF),
        undeclared=None,
        replaces_objects=False,
        destination=IN_CLUSTER | {"namespace": layout.namespace},
        path=layout.path("gitops"),
        release=None,
        is_root=True,
        is_kept=False,
    )
    yield layout.file("gitops/root.yaml", root)


def _child(layout: Layout, stage: Stage, release: Release | None = None) -> str:
    given = layout.gitops.destination
    cluster = present({"server": given.server, "name": given.name}) if given else IN_CLUSTER
    name = layout.release_name(release) if release else layout.name(stage.name)
    wave = {"argocd.argoproj.io/sync-wave": str(stage.wave)}
    undeclared = release and release.undeclared_field
    # A server-side diff is a dry run, which the API server refuses for an undeclared field or an
    # edit to an immutable object. The Application would then sync nothing.
    annotations = wave | (_LOCAL_DIFF if undeclared or stage.replaces_objects else _SERVER_DIFF)
    return _application(
        layout,
        metadata=layout.metadata(name, stage.is_kept, annotations=annotations),
        undeclared=undeclared and _ignored_difference(undeclared),
        replaces_objects=stage.replaces_objects,
        destination=cluster | {"namespace": release.namespace if release else "default"},
        path=layout.path(release.file.path if release else stage.folder),
        release=release,
        markers=layout.path(MARKERS),
        marker=release and _marker_file(stage, release),
        is_root=False,
        is_kept=stage.is_kept,
    )


def _ignored_difference(field: UndeclaredField) -> Json:
    return {
        "group": field.api_version.rpartition("/")[0],
        "kind": field.kind,
        "jsonPointers": [f"/{'/'.join(field.path)}"],
    }


def _marker_file(stage: Stage, release: Release) -> str:
    return f"{stage.name}-{release.name}.yaml"


def _marker(layout: Layout, stage: Stage, release: Release) -> File:
    own = metadata(layout.cluster, f"{release.name}-synced-by-argocd", release.namespace)
    text = layout.document("marker", metadata=own)
    return layout.file(f"{MARKERS}/{_marker_file(stage, release)}", text)


def _application(layout: Layout, **data: object) -> str:
    text, patch = layout.document("application", **data), layout.gitops.patch
    if patch and "syncOptions" in patch.child(*SYNC_OPTIONS[:-1]).entries:
        generated, own = (
            read_documents(text, "")[0].child(*SYNC_OPTIONS),
            patch.child(*SYNC_OPTIONS),
        )
        options = {"syncOptions": _with_needed_options(own, generated)}
        patch = merge(patch, Node.of({"spec": {"syncPolicy": options}}, own.position))
    return patched(text, patch)


def _with_needed_options(own: Node, generated: Node) -> Node:
    """Merge the user's Argo CD `syncOptions` with the generated ones that a safe sync needs.

    If both set an option, the generated value wins. The user's ServerSideApply and
    ApplyOutOfSyncOnly are always dropped.
    """
    needed = [option for option in generated.items if _option_name(option) in _NEEDED_OPTIONS]
    names = {*map(_option_name, needed), "ServerSideApply", "ApplyOutOfSyncOnly"}
    others = [option for option in own.items if _option_name(option) not in names]
    return Node([*needed, *others], own.position)


def _option_name(option: Node) -> str:
    return (option.text or "").partition("=")[0]
