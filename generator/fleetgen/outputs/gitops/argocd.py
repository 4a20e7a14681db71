"""Argo CD: a root Application whose children install one release or one folder each."""

from collections.abc import Iterator

from fleetgen.core.data import present
from fleetgen.outputs.gitops.layout import Layout, Stage
from fleetgen.outputs.parts import File, Release

IN_CLUSTER = {"server": "https://kubernetes.default.svc"}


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
        yield from (layout.file(path, _child(layout, stage, each)) for path, each in paths.items())
        yield layout.listing(stage.folder, paths)
        children.append(stage.folder)
    yield layout.listing("gitops", children)
    root = layout.document(
        "application",
        patched=True,
        metadata=layout.metadata(layout.name("root"), is_kept=False),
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
    return layout.document(
        "application",
        patched=True,
        metadata=layout.metadata(name, stage.is_kept, annotations=wave),
        destination=cluster | {"namespace": release.namespace if release else "default"},
        path=layout.path(release.file.path if release else stage.folder),
        release=release,
        is_root=False,
        is_kept=stage.is_kept,
    )
