"""Changes the files of an output folder, all or nothing.

New files are staged inside the output folder, and a journal is written before any is moved into
place. A run that fails rolls back from the journal. If a run is killed, the next run rolls back.
"""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from fleetgen.core.findings import Unavailable
from fleetgen.core.ownership import is_marked, is_output_path
from fleetgen.core.signals import uninterrupted

STAGING = ".fleetgen-staging"


class Changes(NamedTuple):
    missing: list[str]
    stale: list[str]
    orphaned: list[str]

    @property
    def paths(self) -> list[str]:
        return self.missing + self.stale + self.orphaned


def was_interrupted(folder: Path) -> bool:
    return (folder / STAGING / "journal.json").exists()


def recover(folder: Path) -> bool:
    """Roll back an interrupted write. Return False if its journal is too damaged to do so."""
    if not os.path.lexists(folder / STAGING):
        return True
    with _locked(folder):
        return _roll_back(folder)


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Lock the output folder, and roll back any unfinished write on entry and on exit."""
    with _locked(folder):
        _roll_back(folder)
        try:
            yield
        finally:
            _roll_back(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            with suppress(OSError):  # some network file systems have no locks
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
    except OSError as error:
        raise Unavailable(
            f"cannot write {folder}: {error.strerror}; the old output is unchanged"
        ) from error


def blocker_of(folder: Path, path: str) -> Path | None:
    """Return the symlink or file that stands where `path` needs a parent folder, or None."""
    parents = (folder / parent for parent in Path(path).parents[:-1])
    return next((p for p in parents if p.is_symlink() or p.is_file()), None)


def commit(files: Mapping[str, str], changes: Changes, folder: Path) -> None:
    """Stage the changed files, write the journal, and then move the files into place."""
    if not changes.paths:
        return
    staging = folder / STAGING
    staging.mkdir()
    staged = {path: staging / f"{i}.new" for i, path in enumerate(changes.paths) if path in files}
    for path, file in staged.items():
        file.write_bytes(files[path].encode())
    journal = {"paths": changes.paths, "created": len(changes.missing)}
    (staging / "journal.part").write_text(json.dumps(journal))
    (staging / "journal.part").replace(staging / "journal.json")
    for parent in dict.fromkeys(path.rpartition("/")[0] for path in staged):
        (folder / parent).mkdir(parents=True, exist_ok=True)
    for index, path in enumerate(changes.paths):
        target = folder / path
        if index >= len(changes.missing):
            target.replace(staging / f"{index}.old")
        if path in staged:
            staged[path].replace(target)
    (staging / "journal.json").unlink()  # from here on the new output stands
    _remove_empty_folders(changes.orphaned, folder)


@uninterrupted()
def _roll_back(folder: Path) -> bool:
    staging = folder / STAGING
    if staging.is_symlink() or staging.is_file():
        staging.unlink()
    journal = _read_journal(staging / "journal.json") if was_interrupted(folder) else ([], 0)
    if journal and was_interrupted(folder):
        _undo(*journal, folder)
        (staging / "journal.json").unlink()
    shutil.rmtree(staging, ignore_errors=True)
    return journal is not None


def _read_journal(file: Path) -> tuple[list[str], int] | None:
    """Return the paths in a journal and how many of them were new files.

    Return None if the journal is damaged, as it may be after a power failure.
    """
    with suppress(OSError, ValueError, RecursionError):
        match json.loads(file.read_bytes()):
            case {"paths": list(paths), "created": int(created)} if all(
                map(_is_safe_output_path, paths)
            ):
                return paths, created
    return None


def _is_safe_output_path(path: object) -> bool:
    is_text = isinstance(path, str) and path.isprintable()
    return is_text and is_output_path(str(path)) and ".." not in Path(str(path)).parts


def _undo(paths: list[str], created: int, folder: Path) -> None:
    for index, path in enumerate(paths):
        target, old = folder / path, folder / STAGING / f"{index}.old"
        if blocker_of(folder, path):
            continue
        if old.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            old.replace(target)
        elif index < created and target.is_file() and is_marked(target.read_bytes()):
            target.unlink()
    _remove_empty_folders(paths[:created], folder)


def _remove_empty_folders(paths: list[str], folder: Path) -> None:
    parents = {parent for path in paths for parent in Path(path).parents[:-1]}
    for parent in sorted(parents, reverse=True):
        with suppress(OSError):
            (folder / parent).rmdir()
