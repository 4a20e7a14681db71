"""The shell commands of the manual steps that a merge needs."""

import json
import shlex
from collections.abc import Iterable, Iterator

from fleetgen.commands.diff.objects import ObjectId
from fleetgen.core.alike import grouped
from fleetgen.render.engine import shell_word
from fleetgen.render.gitops.argocd import COMPARE_OPTIONS_KEY, FINALIZER

_SKIP_RECONCILE_KEY = "argocd.argoproj.io/skip-reconcile"


def command(*words: str, namespace: str | None = None) -> str:
    """Join words into one shell line. Line breaks are escaped, so one `#` comments out all of it."""
    return " ".join(map(shell_word, [*words, *(["--namespace", namespace] if namespace else [])]))


def optional(heading: str, steps: Iterable[str]) -> list[str]:
    """Comment out destructive steps under a heading, so that pasting the whole block is safe."""
    lines = list(steps)
    if all(line.startswith("#") for line in lines):
        return lines
    return [f"# {line}" for line in (heading, *lines)]


def kubectl(verb: str, objects: Iterable[ObjectId], *options: str) -> Iterator[str]:
    """Yield one kubectl command for each namespace that the objects are in."""
    for group in grouped(
        (target for target in objects if target.kind), lambda target: target.namespace
    ):
        references = (target.reference for target in group)
        yield command("kubectl", verb, *references, *options, namespace=group[0].namespace)


def pause(objects: Iterable[ObjectId]) -> Iterator[str]:
    """Yield commands that stop Argo CD or Flux from reconciling the objects, even on deletion."""
    for kind, group in _reconciled(objects).items():
        if kind == "Application":
            yield from kubectl("annotate", group, f"{_SKIP_RECONCILE_KEY}=true", "--overwrite")
        else:
            yield _flux("suspend", group)


def resume(objects: Iterable[ObjectId]) -> Iterator[str]:
    """Yield commands that undo `pause`."""
    for kind, group in _reconciled(objects).items():
        if kind == "Application":
            yield from kubectl("annotate", group, f"{_SKIP_RECONCILE_KEY}-")
        else:
            yield _flux("resume", group)


def abandon(objects: list[ObjectId]) -> Iterator[str]:
    """Yield commands that delete Argo CD or Flux objects but keep what they installed running."""
    yield from pause(objects)
    # Argo CD adds finalizers of its own for a chart's delete hooks.
    yield from _set_finalizers(objects, None)
    yield from kubectl("delete", objects)


def uninstall(objects: list[ObjectId]) -> Iterator[str]:
    """Yield commands that delete Argo CD or Flux objects and everything that they installed."""
    yield from _set_finalizers(objects, [FINALIZER])
    yield from kubectl("delete", objects)


def ignore_as_extraneous(target: ObjectId) -> Iterator[str]:
    """Yield a command that lets an Application be Synced although `target` is no longer in git."""
    return kubectl("annotate", [target], f"{COMPARE_OPTIONS_KEY}=IgnoreExtraneous", "--overwrite")


def drop_field_manager(manager: str) -> str:
    """Return the tail of a `kubectl get` pipeline that removes a manager from `managedFields`."""
    edit = f'del(.. | objects | .managedFields[]? | select(.manager == "{manager}"))'
    return f"--show-managed-fields -o json | jq {shlex.quote(edit)} | kubectl replace -f -"


def _reconciled(objects: Iterable[ObjectId]) -> dict[str, list[ObjectId]]:
    """Group the Applications, Kustomizations and HelmReleases by kind, parent kinds first."""
    listed = list(objects)
    groups = {
        k: [o for o in listed if o.kind == k]
        for k in ("Application", "Kustomization", "HelmRelease")
    }
    return {kind: group for kind, group in groups.items() if group}


def _flux(verb: str, objects: list[ObjectId]) -> str:
    names = (target.name for target in objects)
    return command("flux", verb, objects[0].kind.lower(), *names, namespace=objects[0].namespace)


def _set_finalizers(objects: Iterable[ObjectId], finalizers: list[str] | None) -> Iterator[str]:
    patch = json.dumps({"metadata": {"finalizers": finalizers}})
    applications = (target for target in objects if target.kind == "Application")
    return kubectl("patch", applications, "--type=merge", "--patch", patch)
