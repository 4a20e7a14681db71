"""Copes with standard streams that are closed, full, or not UTF-8."""

import io
import sys
from contextlib import suppress

import click

from fleetgen.core.findings import Unavailable


def _open_streams() -> list[io.TextIOWrapper]:
    streams = (sys.stdout, sys.stderr)
    return [
        stream for stream in streams if isinstance(stream, io.TextIOWrapper) and not stream.closed
    ]


def escape_what_streams_cannot_encode() -> None:
    for stream in _open_streams():
        stream.reconfigure(errors="backslashreplace")


def close_broken_streams() -> None:
    """Close stdout or stderr if it cannot be flushed, so that Python prints no error at exit."""
    for stream in _open_streams():
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                stream.close()


def print_document(text: str) -> None:
    """Print text as UTF-8 whatever the terminal's encoding, for output that is saved to a file."""
    if sys.stdout is None:
        raise Unavailable("standard output is closed, so the result would be lost")
    click.echo(text.encode(errors="backslashreplace"), nl=False)
