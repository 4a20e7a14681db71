"""The Python API: the pipeline, with every integration."""

import os

from fleetgen.integrations import registry
from fleetgen.pipeline import Build, build_policy


def compile_policy(path: str | os.PathLike[str], root: str | os.PathLike[str] = ".") -> Build:
    """Check and render a policy in memory. Raises only if the file cannot be read.

    `root` is the folder that `workflows.paths` start from. Outside git, it also bounds `manifest`.
    """
    return build_policy(path, root, registry())
