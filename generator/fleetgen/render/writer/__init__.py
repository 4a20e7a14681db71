"""Compares a policy's files with its output folder, and brings the folder up to date."""

import os
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from fleetgen.core.errors import FOREIGN_FILE
from fleetgen.core.findings import Finding, refuse_any
from fleetgen.core.ownership import RECORD
from fleetgen.core.source import Position
from fleetgen.render.writer.ownership import Output, by_cluster
from fleetgen.render.writer.record import Record
from fleetgen.render.writer.transaction import Changes, blocker_of, commit, exclusive


class Result(NamedTuple):
    total: int  # the policy's files, with their records
    changes: Changes
    notes: list[str]


def check(files: Mapping[str, str], folder: Path, policy: Path) -> Result:
    """Compare the output folder with the rendered files, and return what is out of date.

    An outdated record, or a README from another fleetgen version, reaches no cluster. It gives a
    note and does not count as a change.
    """
    output, version = Output.read(folder, policy, by_cluster(files)), metadata.version("fleetgen")
    wanted = _with_records(files, output)
    changes = _changes(wanted, output)
    excused = {path for path in changes.paths if path.endswith(f"/{RECORD}")}
    excused |= {f"{name}/README.md" for name, r in output.records.items() if r.version != version}
    excused -= {*changes.orphaned, *files.keys() - output.marked.keys()}
    failing = Changes(*([path for path in paths if path not in excused] for paths in changes))
    notes = list(_notes_on_unowned_files(wanted, output))
    if (behind := sorted(excused.intersection(changes.paths))) and not failing.paths:
        notes.append(
            f"the next `fleetgen render` brings these up to date in {folder}; "
            f"they reach no cluster: {', '.join(behind)}"
        )
    return Result(len(wanted), failing, notes)


def write(files: Mapping[str, str], folder: Path, policy: Path) -> Result:
    """Bring the output folder up to date in one transaction, refusing to replace anyone else's
    files."""
    with exclusive(folder):
        output = Output.read(folder, policy, by_cluster(files))
        refuse_any(_folders_of_others(output))
        wanted = _with_records(files, output)
        changes = _changes(wanted, output)
        obstacles = [*_blocked_paths(changes.missing, folder), *_copies(changes.stale, output)]
        refuse_any(dict.fromkeys(obstacles))
        commit(wanted, changes, folder)
        return Result(len(wanted), changes, list(_notes_on_unowned_files(wanted, output)))


def _with_records(files: Mapping[str, str], output: Output) -> dict[str, str]:
    version = metadata.version("fleetgen")
    records = {
        f"{name}/{RECORD}": Record(name, output.policy_name, version, frozenset(paths)).text()
        for name, paths in by_cluster(files).items()
    }
    return {**files, **records}


def _changes(wanted: Mapping[str, str], output: Output) -> Changes:
    existing = output.marked
    records = {f"{name}/{RECORD}" for name in output.own_clusters} & existing.keys()
    return Changes(
        missing=sorted(wanted.keys() - existing.keys()),
        stale=sorted(path for path, text in wanted.items() if existing.get(path, text) != text),
        orphaned=sorted({*output.own_files, *records} - wanted.keys()),
    )


def _notes_on_unowned_files(wanted: Mapping[str, str], output: Output) -> Iterator[str]:
    for path in sorted(output.marked.keys() - wanted.keys() - output.own_files.keys()):
        if path.partition("/")[0] in output.clusters:
            yield (
                f"{output.folder / path} is left alone, as this policy did not write it there; "
                "delete it, or remove its first line to keep it as your own"
            )
    for name, owner in output.moved_clusters.items():
        yield (
            f"{output.folder / name} is left alone, as {os.path.relpath(owner)} seems to define that "
            "cluster now; render that policy, or delete the folder if the cluster is gone"
        )
    for name in output.ownerless_clusters:
        yield (
            f"{output.folder / name} is left alone, as nothing shows that this policy wrote it; "
            "delete it if its cluster is gone"
        )


def _folders_of_others(output: Output) -> Iterator[Finding]:
    for name in output.clusters:
        if other := output.other_owner(name):
            yield FOREIGN_FILE.at(
                Position(str(output.folder / name / RECORD)),
                f'the policy {os.path.relpath(other)} also renders a cluster "{name}" here',
                "rename one cluster, or give one policy another `output`; "
                "to hand the cluster over, delete its folder",
            )


def _blocked_paths(new_paths: list[str], folder: Path) -> Iterator[Finding]:
    one_in_each_folder = {path.rpartition("/")[0]: path for path in new_paths}
    for blocker in {blocker_of(folder, path) for path in one_in_each_folder.values()} - {None}:
        message = "fleetgen needs a real folder here, and follows no link out of the output"
        yield FOREIGN_FILE.at(Position(str(blocker)), message, "move it away")
    for path in new_paths:
        if os.path.lexists(folder / path):
            message = "fleetgen did not write this file, and will not replace it"
            yield FOREIGN_FILE.at(Position(str(folder / path)), message, "move or delete it")


def _copies(stale_paths: list[str], output: Output) -> Iterator[Finding]:
    """Report marked files that this policy would overwrite but did not write, such as a user's
    copies."""
    for path in stale_paths:
        if not output.may_replace(path):
            cluster = path.partition("/")[0]
            place = path if cluster in output.records else cluster
            message = (
                "this policy did not write this path, and will not replace it; it may be a copy"
            )
            yield FOREIGN_FILE.at(
                Position(str(output.folder / place)), message, "move or delete it"
            )
