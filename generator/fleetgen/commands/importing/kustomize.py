"""Finds Kustomize patch files, which look like Kubernetes objects but are incomplete."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from fleetgen.core.findings import Refusal, Unavailable
from fleetgen.kube.objects import read_input

_NAMES = ("kustomization.yaml", "kustomization.yml")


def patches_among(files: Iterable[Path]) -> set[Path]:
    """Return the files that a kustomization in their folder, or its parent, lists as patches."""
    real = {file: file.resolve() for file in files}
    folders = {folder for path in real.values() for folder in path.parents[:2]}
    listed = {patch for folder in folders for name in _NAMES for patch in _patches(folder / name)}
    return {file for file, path in real.items() if path in listed}


def _patches(kustomization: Path) -> Iterator[Path]:
    with suppress(Refusal, Unavailable):
        for document in read_input(str(kustomization)):
            for key in ("patches", "patchesStrategicMerge"):
                for item in document.child(key).items:
                    if (name := item.text or item.child("path").text) and name.isprintable():
                        yield (kustomization.parent / name).resolve()
