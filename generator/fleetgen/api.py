"""The Python API: the pipeline, with every integration."""

import os

from fleetgen.integrations import registry
from fleetgen.pipeline import Build, build_policy


def compile_policy(path: str | os.PathLike[str], root: str | os.PathLike[str] = ".") -> Build:
    """Check and render a policy in memory. Raises only if the file cannot be read.

    `workflows.paths` are relative to `root`. Outside git, `root` also limits where `manifest` files
    may be.
    """
    return build_policy(path, root, registry())
