"""Finds the policy that defines a cluster now, after a rename or a move."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from fleetgen.core.findings import Refusal, Report, Unavailable
from fleetgen.core.ownership import RECORD
from fleetgen.core.yaml_in import read_bytes
from fleetgen.policy.include import read_tree
from fleetgen.policy.manifests import manifest_folders
from fleetgen.render.writer.record import Record

_DEFAULT_OUTPUT = "rendered"
# Policies in these folders are samples, whose clusters may share a name with a real one.
_SKIPPED_FOLDERS = frozenset(["tests", "testdata", "fixtures", "examples", "node_modules"])


@dataclass(frozen=True)
class PolicyOutline:
    """A policy's output folder and cluster names. A file with errors is searched as plain text."""

    path: Path
    output: str
    clusters: Collection[str] | None  # None if they cannot be known

    @staticmethod
    def read(path: Path) -> "PolicyOutline":
        try:
            root = read_tree(path, Report())
        except (Refusal, Unavailable):
            text = _text(path)
            output = re.search(r"""(?m)^output: *["']?([^\s"']+)""", text)
            keys = set(re.findall(r"(?<![\w-])([\w-]++)\W?:", text))
            clusters = None if "include" in keys or not text else keys
            return PolicyOutline(path, output[1] if output else _DEFAULT_OUTPUT, clusters)
        stated = root.child("output").text
        folder = stated if stated and stated.isprintable() else _DEFAULT_OUTPUT
        return PolicyOutline(path, folder, root.child("clusters").entries.keys())

    def may_define(self, cluster: str) -> bool:
        return self.clusters is None or cluster in self.clusters

    def may_render(self, cluster_folder: Path, usual_output: str) -> bool:
        """Return whether this policy may define the folder's cluster and render it to that folder.

        The answer is a guess: the policy's `output` is relative to an unknown working directory,
        and `--out` may have overridden it.
        """
        starts = (Path.cwd(), *self.path.parents)
        places = {_real(start / self.output / cluster_folder.name) for start in starts}
        return (
            self.may_define(cluster_folder.name)
            and (_real(cluster_folder) in places or self.output == usual_output)
            and not any(map(self._wrote, places - {_real(cluster_folder)}))
        )

    def _wrote(self, cluster_folder: Path) -> bool:
        record = Record.parse(_text(cluster_folder / RECORD))
        if record is None:  # as release 1.0.0 left it
            return bool(_text(cluster_folder / "README.md"))
        return _real(cluster_folder.parent / (record.policy or "")) == self.path


def other_policies(policy: Path) -> list[PolicyOutline]:
    """Read an outline of every other policy file in this policy's git repository.

    Outside git, search the working directory and this policy's folder.
    """
    found = {path for top in manifest_folders(policy, Path()) for path in _policies_under(top)}
    found |= set(_policies_under(_real(policy).parent))  # also within a skipped folder
    paths = sorted(found - {_real(policy)}, key=lambda path: (len(path.parts), path))
    return list(map(PolicyOutline.read, paths))


def _policies_under(top: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(top):
        folders[:] = [name for name in folders if name[0] != "." and name not in _SKIPPED_FOLDERS]
        for name in names:
            if name.endswith((".yaml", ".yml", ".json")):
                path = Path(parent, name)
                if re.search(r"""apiVersion["']?\s*:\s*["']?fleetgen/v""", _text(path)):
                    yield _real(path)


def _text(path: Path) -> str:
    """Return the ASCII characters of a file in any encoding, or "" if the file is unreadable."""
    try:
        content = read_bytes(path) if os.path.isfile(path) else b""  # noqa: PTH113 (never raises)
    except Unavailable:
        return ""
    return content.replace(b"\0", b"").decode("ascii", errors="ignore").replace("\r\n", "\n")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
