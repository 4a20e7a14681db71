"""Temporary folders, which the next run removes if this process is killed."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fleetgen.core.signals import uninterrupted

_PREFIX = "fleetgen-"
_LOCK = ".fleetgen-lock"  # the kernel releases the lock however the process ends


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a temporary folder and remove it afterwards.

    First remove the temporary folders that killed fleetgen processes left behind.
    """
    _remove_abandoned()
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    try:
        with (folder / f"{_LOCK}.part").open("w") as lock:
            with suppress(OSError):  # some file systems have no locks
                fcntl.flock(lock, fcntl.LOCK_EX)
                # Other runs see the file only once it is locked.
                Path(lock.name).rename(folder / _LOCK)
            yield folder
    finally:
        with uninterrupted():
            shutil.rmtree(folder, ignore_errors=True)


def _remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.getuid() and not folder.is_symlink():
                with (folder / _LOCK).open("r+") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)
