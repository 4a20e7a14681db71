"""Finds the Kubernetes programs."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from fleetgen.core.findings import Unavailable

INSTALLED_MINOR = 34
INSTALL_COMMAND = (
    "micromamba create --yes --prefix ./.tools --channel conda-forge "
    f"kubernetes-server=1.{INSTALLED_MINOR} etcd"
)


def find_programs(names: Iterable[str], folder: Path | None = None) -> dict[str, str]:
    """Return the absolute path of each program, or fail with instructions to install it.

    Search only `folder` if it is given, and otherwise KUBEBUILDER_ASSETS, ./.tools/bin and PATH.
    """
    places = [os.environ.get("KUBEBUILDER_ASSETS"), ".tools/bin", os.environ.get("PATH")]
    search_path = str(folder) if folder else os.pathsep.join(filter(None, places))
    found = {name: shutil.which(name, path=search_path) for name in names}
    if missing := [name for name, path in found.items() if not path]:
        raise Unavailable(
            f"cannot find {', '.join(missing)} in {folder or 'KUBEBUILDER_ASSETS, .tools/bin or PATH'}\n"
            f"  install with `make tools`, or: {INSTALL_COMMAND}"
        )
    return {name: str(Path(path or "").absolute()) for name, path in found.items()}
