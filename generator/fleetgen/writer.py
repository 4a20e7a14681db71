"""Puts rendered files on disk, all or nothing, and prunes only fleetgen's own.

New files are staged inside the output folder, and a journal is written before any is moved into
place. Whoever finds that journal, this run after a failure or the next after a kill, rolls back.
"""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from fleetgen.core.errors import FOREIGN_FILE
from fleetgen.core.findings import Finding, Unavailable, refuse_any
from fleetgen.core.ownership import is_marked, is_output_path
from fleetgen.core.source import Position

STAGING = ".fleetgen-staging"


@dataclass(frozen=True)
class Changes:
    missing: list[str]
    stale: list[str]
    orphaned: list[str]

    @property
    def paths(self) -> list[str]:
        return self.missing + self.stale + self.orphaned


def own_files(folder: Path) -> dict[str, bytes]:
    """Line ends are normalised, as git may have changed them on checkout."""
    found = {}
    for parent, _, names in os.walk(folder):
        prefix = Path(parent).relative_to(folder).as_posix()
        for name in names:
            file, path = Path(parent, name), f"{prefix}/{name}"
            is_candidate = is_output_path(path) and file.is_file() and not file.is_symlink()
            if is_candidate and is_marked(content := file.read_bytes()):
                found[path] = content.replace(b"\r\n", b"\n")
    return found


def compare(files: Mapping[str, str], folder: Path) -> Changes:
    existing = own_files(folder)
    return Changes(
        missing=sorted(files.keys() - existing.keys()),
        stale=sorted(p for p in files if p in existing and existing[p] != files[p].encode()),
        orphaned=sorted(existing.keys() - files.keys()),
    )


def was_interrupted(folder: Path) -> bool:
    return (folder / STAGING / "journal.json").exists()


def recover(folder: Path) -> None:
    """Undo a write that was killed."""
    if os.path.lexists(folder / STAGING):
        with _exclusive(folder):
            pass


def write(files: Mapping[str, str], folder: Path) -> Changes:
    with _exclusive(folder):
        changes = compare(files, folder)
        refuse_any(_obstacles(changes.missing, folder))
        _commit(files, changes, folder)
        return changes


@contextmanager
def _exclusive(folder: Path) -> Iterator[None]:
    """The folder to ourselves, cleared of any write that was cut short."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            with suppress(OSError):  # some network file systems have no locks
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            _roll_back(folder)
            stack.callback(_roll_back, folder)
            yield
    except OSError as error:
        raise Unavailable(
            f"cannot write {folder}: {error.strerror}; the old output stands"
        ) from error


def _blocker(folder: Path, path: str) -> Path | None:
    """A link or a file where `path` needs a real folder."""
    parents = (folder / parent for parent in Path(path).parents[:-1])
    return next((p for p in parents if p.is_symlink() or p.is_file()), None)


def _obstacles(new_paths: list[str], folder: Path) -> Iterator[Finding]:
    one_in_each_folder = {path.rpartition("/")[0]: path for path in new_paths}
    for path in one_in_each_folder.values():
        if blocker := _blocker(folder, path):
            message = "fleetgen needs a real folder here, and follows no link out of the output"
            yield FOREIGN_FILE.at(Position(str(blocker)), message, "move it away")
    for path in new_paths:
        if os.path.lexists(folder / path):
            message = "fleetgen did not write this file, and will not replace it"
            yield FOREIGN_FILE.at(Position(str(folder / path)), message, "move or delete it")


def _commit(files: Mapping[str, str], changes: Changes, folder: Path) -> None:
    if not changes.paths:
        return
    staging = folder / STAGING
    staging.mkdir()
    for index, path in enumerate(changes.paths):
        if path in files:
            (staging / f"{index}.new").write_bytes(files[path].encode())
    journal = {"paths": changes.paths, "created": len(changes.missing)}
    (staging / "journal.part").write_text(json.dumps(journal))
    (staging / "journal.part").replace(staging / "journal.json")
    for index, path in enumerate(changes.paths):
        target = folder / path
        if index >= len(changes.missing):
            target.replace(staging / f"{index}.old")
        if path in files:
            target.parent.mkdir(parents=True, exist_ok=True)
            (staging / f"{index}.new").replace(target)
    (staging / "journal.json").unlink()  # from here on the new output stands
    _remove_empty_folders(changes.orphaned, folder)


def _roll_back(folder: Path) -> None:
    staging = folder / STAGING
    if staging.is_symlink() or staging.is_file():
        staging.unlink()
    if was_interrupted(folder):
        journal = json.loads((staging / "journal.json").read_text())
        for index, path in enumerate(journal["paths"]):
            if not is_output_path(path) or ".." in Path(path).parts or _blocker(folder, path):
                continue
            if (old := staging / f"{index}.old").exists():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                old.replace(folder / path)
            elif index < journal["created"] and not (staging / f"{index}.new").exists():
                (folder / path).unlink(missing_ok=True)
        (staging / "journal.json").unlink()
        _remove_empty_folders(journal["paths"][: journal["created"]], folder)
    shutil.rmtree(staging, ignore_errors=True)


def _remove_empty_folders(paths: list[str], folder: Path) -> None:
    parents = {
        parent for path in filter(is_output_path, paths) for parent in Path(path).parents[:-1]
    }
    for parent in sorted(parents, reverse=True):
        with suppress(OSError):
            (folder / parent).rmdir()
