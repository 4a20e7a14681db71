"""Keeps compiled templates in `__pycache__` beside their sources, as Python does for modules."""

import sys
from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError

import jinja2
from jinja2.bccache import Bucket, FileSystemBytecodeCache


class CompiledTemplates(FileSystemBytecodeCache):
    """Jinja compiles anew when a template's text or Python changes. This adds its own version, and
    `options`, which stands for how the environment is set up."""

    def __init__(self, templates: Path, options: str) -> None:
        super().__init__(str(templates / "__pycache__"), f"%s.{sys.implementation.cache_tag}.jinja")
        self._options = f"{jinja2.__version__} {options}"

    def get_source_checksum(self, source: str) -> str:
        return super().get_source_checksum(f"{self._options}\n{source}")

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError, UnpicklingError):  # unreadable, or cut short
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        if not sys.dont_write_bytecode:
            with suppress(OSError):  # the package may be read-only
                Path(self.directory).mkdir(exist_ok=True)
                super().dump_bytecode(bucket)
