"""Decides which files of an output folder a policy may replace or prune."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from fleetgen.core.ownership import RECORD, is_marked, is_output_path
from fleetgen.render.writer.other_policies import PolicyOutline, other_policies
from fleetgen.render.writer.record import Record
from fleetgen.render.writer.unrecorded import inferred_record


def marked_texts(contents: Mapping[str, bytes]) -> dict[str, str]:
    """Decode the files that carry fleetgen's header, and undo any CRLF line ends from a git
    checkout."""
    return {
        path: content.decode(errors="replace").replace("\r\n", "\n")
        for path, content in contents.items()
        if is_marked(content) or path.endswith(f"/{RECORD}")  # a damaged record is ours too
    }


def by_cluster(files: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """Group files by cluster folder, with each path made relative to that folder."""
    folders: dict[str, dict[str, str]] = {}
    for path, text in files.items():
        cluster, _, rest = path.partition("/")
        folders.setdefault(cluster, {})[rest] = text
    return folders


@dataclass(frozen=True)
class Output:
    """An output folder, seen by one policy."""

    folder: Path
    policy: Path
    clusters: Collection[str]  # the clusters that the policy defines now
    marked: Mapping[str, str]  # every file with fleetgen's header, copies included, by path

    @staticmethod
    def read(folder: Path, policy: Path, clusters: Collection[str]) -> "Output":
        contents = {}
        for parent, _, names in os.walk(folder):
            prefix = Path(parent).relative_to(folder).as_posix()
            for name in names:
                file, path = Path(parent, name), f"{prefix}/{name}"
                if is_output_path(path) and file.is_file() and not file.is_symlink():
                    contents[path] = file.read_bytes()
        return Output(folder, policy, clusters, marked_texts(contents))

    @cached_property
    def policy_name(self) -> str:
        """Return the policy's path from the output folder, which is the same in every clone."""
        return os.path.relpath(os.path.realpath(self.policy), os.path.realpath(self.folder))

    @cached_property
    def _folders(self) -> dict[str, dict[str, str]]:
        return by_cluster(self.marked)

    @cached_property
    def _inferred(self) -> Callable[[str], Record | None]:
        return cache(lambda cluster: inferred_record(self._folders[cluster]))

    @cached_property
    def _found(self) -> dict[str, Record | None]:
        return {
            name: Record.parse(files.get(RECORD, "")) or self._inferred(name)
            for name, files in self._folders.items()
        }

    @cached_property
    def records(self) -> dict[str, Record]:
        """Return, by cluster, the record of which policy wrote which files in the cluster's folder.

        Folders that were copied or renamed are left out.
        """
        return {
            name: record
            for name, record in self._found.items()
            if record and record.cluster == name
        }

    def other_owner(self, cluster: str) -> Path | None:
        """Return the path of another policy that wrote the cluster's folder and still owns it, or
        None."""
        record = self.records.get(cluster)
        if record is None or record.policy in (None, self.policy_name):
            return None
        path = os.path.normpath(f"{os.path.realpath(self.folder)}/{record.policy}")
        if not os.path.isfile(path):  # noqa: PTH113 (it never raises)
            return None
        # After a rename, another policy may have the file name that the record gives.
        if cluster in self.clusters and not PolicyOutline.read(Path(path)).may_define(cluster):
            return None
        return Path(path)

    @cached_property
    def _others(self) -> list[PolicyOutline]:
        return other_policies(self.policy)

    @cached_property
    def _usual_output(self) -> str:
        return PolicyOutline.read(self.policy).output

    def new_owner(self, cluster: str) -> Path | None:
        """Return another policy that defines the cluster now, and would render it to this folder."""
        folder = self.folder / cluster
        return next(
            (p.path for p in self._others if p.may_render(folder, self._usual_output)), None
        )

    @cached_property
    def moved_clusters(self) -> dict[str, Path]:
        """Map each cluster that has moved out of this policy to the policy that defines it now."""
        written = (
            name for name, record in self.records.items() if record.policy == self.policy_name
        )
        gone = (name for name in written if name not in self.clusters)
        return {name: owner for name in gone if (owner := self.new_owner(name))}

    @cached_property
    def own_clusters(self) -> list[str]:
        """Return the clusters whose output folders this policy wrote.

        This includes folders written before the policy file moved, and folders without a record
        file.
        """
        unrecorded = [name for name, record in self.records.items() if record.policy is None]
        # Release 1.0.0 pruned every other cluster, so all unrecorded folders come from one policy.
        wrote_unrecorded = any(name in self.clusters for name in unrecorded)
        return [
            name
            for name, record in self.records.items()
            if (record.policy == self.policy_name and name not in self.moved_clusters)
            or (record.policy is None and wrote_unrecorded and not self._is_named_nearby(name))
            or (name in self.clusters and not self.other_owner(name))
        ]

    def _is_named_nearby(self, cluster: str) -> bool:
        """Return whether another policy in the same folder seems to define the cluster, and so may
        own it."""
        others = (path for path in self.policy.parent.glob("*.*") if path.name != self.policy.name)
        texts = (p.read_bytes() for p in others if p.suffix in (".yaml", ".yml") and p.is_file())
        key = re.compile(rb"\b%s\W?:" % re.escape(cluster.encode()))
        return any(b"fleetgen/v" in text and key.search(text) for text in texts)

    def may_replace(self, path: str) -> bool:
        """Return whether fleetgen wrote the marked file at `path`, as opposed to a user copying it
        there."""
        cluster, _, file = path.partition("/")
        if file == RECORD or path in self.own_files:
            return True
        found = self._found.get(cluster)
        if found is None or found.policy is None:
            return found is None or found.cluster == cluster
        # Someone may have added the file with release 1.0.0, which keeps no record.
        inferred = self._inferred(cluster)
        return found.cluster == cluster and inferred is not None and file in inferred.files

    @cached_property
    def own_files(self) -> dict[str, str]:
        """Return the text of each file that the policy wrote, by path, leaving out the records."""
        paths = (
            f"{name}/{file}" for name in self.own_clusters for file in self.records[name].files
        )
        return {path: self.marked[path] for path in paths if path in self.marked}

    @property
    def ownerless_clusters(self) -> list[str]:
        """Return the clusters whose folders fleetgen wrote for a policy that cannot be found."""
        others = self.records.keys() - {*self.own_clusters, *self.moved_clusters}
        return sorted(name for name in others if not self.other_owner(name))
