"""Runs child processes in one folder, and kills them all when the `with` block ends."""

import ctypes
import signal
import subprocess
import sys
from pathlib import Path
from typing import Self

from fleetgen.core.findings import Unavailable
from fleetgen.core.signals import STOPPING_SIGNALS, uninterrupted

_PR_SET_PDEATHSIG = 1


class Died(Unavailable):
    """A child process exited unexpectedly."""


def _prepare_child() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPPING_SIGNALS)
    if sys.platform == "linux":  # so that even a SIGKILL to fleetgen leaves no process
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


class Processes:
    def __init__(self, folder: Path) -> None:
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self.folder = folder

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with uninterrupted():
            for child in self._children.values():
                child.kill()  # their state is throwaway, so no graceful shutdown is needed
            for child in self._children.values():
                child.wait()

    def start(self, program: str, *arguments: str, name: str = "") -> None:
        """Start a program and log its output. Pass `name` to tell two runs of one program apart."""
        name = name or Path(program).name
        # No inherited environment: no KUBECONFIG, no proxy, no ETCD_* setting.
        environment = {
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder),
            "PATH": "/usr/bin:/bin",
        }
        with uninterrupted(), (self.folder / f"{name}.log").open("wb") as log:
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

    def restart(self, program: str) -> None:
        with uninterrupted():
            child = self._children.pop(Path(program).name)
            child.kill()
            child.wait()
        assert isinstance(child.args, list)
        self.start(*child.args)

    def log_of(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def check(self) -> None:
        """Raise `Died`, with the end of its log, if a child process has exited."""
        for name, child in self._children.items():
            if child.poll() is not None:
                lines = self.log_of(name).splitlines()
                raise Died("\n  ".join([f"{name} exited with {child.returncode}", *lines[-5:]]))
