"""The versions of Kubernetes and of each chart that fleetgen knows."""

import re
from typing import NamedTuple

from fleetgen.policy.fields import minor_of


class KnownVersions(NamedTuple):
    """A range of minor versions, with every patch of each."""

    title: str
    key: str  # where a cluster states its version
    oldest: str
    newest: str

    def __str__(self) -> str:
        return self.oldest if self.oldest == self.newest else f"{self.oldest} to {self.newest}"

    def ends_before(self, version: str) -> bool:
        return minor_of(self.newest) < minor_of(version)


KUBERNETES = KnownVersions("Kubernetes", "kubernetes", "1.26", "1.37")

_FIRST_FORKED_PATCH = 100  # AKS numbers its long-term releases from here
_NEWEST_PATCHES = {26: 15, 27: 16, 28: 15, 29: 15, 30: 14, 31: 14, 32: 13, 33: 13}


def upstream_release(version: str) -> str:
    """Return the upstream tag that is nearest to a provider's version of Kubernetes."""
    _, minor, patch, *_ = map(int, [*re.findall("[0-9]+", version), "0"])
    if patch >= _FIRST_FORKED_PATCH:
        patch = _NEWEST_PATCHES.get(minor, 0)
    # Patch 0 exists for every known version, but a newer one may have only pre-releases so far.
    early = re.search(r"\.0(-(alpha|beta|rc)\.[0-9]+)", version)
    return f"v1.{minor}.{patch}{early[1] if early and KUBERNETES.ends_before(version) else ''}"
