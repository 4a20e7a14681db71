"""Works out what fleetgen wrote to a cluster's folder that has no record, as release 1.0.0 left it.

Such a folder still names all its files, in its README, its kustomizations and its GitOps objects. A
user's copy of a file is named nowhere.
"""

import re
from collections.abc import Iterator, Mapping

from fleetgen.policy.versions import CONTROLLERS_OF_1_0
from fleetgen.render.writer.record import Record

_LISTED_FOLDERS = "manifests gitops gitops/namespaces gitops/controllers gitops/runners".split()


def inferred_record(files: Mapping[str, str]) -> Record | None:
    """Reconstruct the record of a cluster's folder, or return None if it has no README from
    fleetgen.

    `files` holds the files with fleetgen's header, by path within the folder.
    """
    readme = files.get("README.md", "")
    if not (title := re.search(r"(?m)^# Cluster (\S+)$", readme)):
        return None
    named = {
        "README.md",
        "gitops/root.yaml",
        *(f"values/{chart}.yaml" for chart in CONTROLLERS_OF_1_0),
        *re.findall(r"(?m)(?:--values|create -f) (\S+)$", readme),
    }
    for folder in _LISTED_FOLDERS:
        listing = f"{folder}/kustomization.yaml"
        items = re.findall(r'(?m)^- "?([^\s"]+)', files.get(listing, ""))
        named |= {listing, *(f"{folder}/{item}" for item in items)}
    named |= set(_synced_values(files, named))
    return Record(title[1], None, None, frozenset(named & files.keys()))


def _synced_values(files: Mapping[str, str], listed: set[str]) -> Iterator[str]:
    """Yield the paths of the runner values files that the listed GitOps objects use.

    Argo CD names a runner's values file. Flux repeats the file's content, under the release's name.
    """
    releases = {path: files.get(path, "") for path in listed if path.startswith("gitops/runners/")}
    names = r'(?:values/runners/(?=[\w.-]+\.yaml)|runnerScaleSetName: [\\"]*)([\w.-]+)'
    for text in releases.values():
        for name in re.findall(names, text):
            yield f"values/runners/{name.removesuffix('.yaml')}.yaml"
    for path, text in files.items():
        release = path.replace("values/runners/", "gitops/runners/release-").replace("_", "-")
        if release in releases and "\nrunnerScaleSetName:" not in text:
            yield path
