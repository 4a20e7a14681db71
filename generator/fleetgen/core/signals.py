"""Handles the signals that stop a command, and defers them during clean-up."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

STOPPING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def exit_on_signals() -> None:
    """Turn the first stopping signal into an exit, so that clean-up runs, and ignore the rest."""

    def stop(number: int, _: object) -> None:
        for ignored in STOPPING_SIGNALS:
            signal.signal(ignored, lambda *_: None)
        sys.exit(128 + number)

    for number in STOPPING_SIGNALS:
        signal.signal(number, stop)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Block the stopping signals during the `with` block, and deliver them afterwards."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOPPING_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
