"""Child processes in a temporary folder. Leaving the block ends them all and removes it."""

import ctypes
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from fleetgen.core.findings import Unavailable

_STOPPING_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
_PR_SET_PDEATHSIG = 1


class Died(Unavailable):
    """A child ended by itself."""


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """A signal that comes meanwhile is delivered afterwards."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPPING_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _prepare_child() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPPING_SIGNALS)
    if sys.platform == "linux":  # so that even a SIGKILL to fleetgen leaves no process
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


class Processes:
    def __enter__(self) -> Self:
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self.folder = Path(tempfile.mkdtemp(prefix="fleetgen-"))
        return self

    def __exit__(self, *_: object) -> None:
        with _uninterrupted():
            for child in self._children.values():
                child.kill()  # they hold nothing worth a graceful end
            for child in self._children.values():
                child.wait()
            shutil.rmtree(self.folder, ignore_errors=True)

    def start(self, program: str, *arguments: str) -> None:
        name = Path(program).name
        # No inherited environment: no KUBECONFIG, no proxy, no ETCD_* setting.
        environment = {
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder),
            "PATH": "/usr/bin:/bin",
        }
        with _uninterrupted(), (self.folder / f"{name}.log").open("wb") as log:
            try:
                self._children[name] = subprocess.Popen(
                    [program, *arguments],
                    cwd=self.folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                    preexec_fn=_prepare_child,
                )
            except OSError as error:
                raise Unavailable(f"cannot run {program}: {error.strerror}") from error

    def check(self) -> None:
        for name, child in self._children.items():
            if child.poll() is not None:
                lines = (self.folder / f"{name}.log").read_text(errors="replace").splitlines()
                raise Died("\n  ".join([f"{name} exited with {child.returncode}", *lines[-5:]]))
