"""The versions of Kubernetes and of each chart that fleetgen knows."""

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
