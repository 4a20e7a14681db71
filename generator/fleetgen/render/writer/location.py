"""Detects a command that runs in the wrong working directory for a policy's relative `output`."""

import os
from collections.abc import Collection
from pathlib import Path

from fleetgen.core.findings import Unavailable
from fleetgen.render.writer.ownership import Output


def require_project_folder(policy: Path, output: str, clusters: Collection[str]) -> None:
    """Raise `Unavailable` if the policy's output clearly belongs under another working directory."""

    def has_output(start: Path) -> bool:
        return bool(Output.read(start / output, policy, clusters).own_clusters)

    here, home = Path.cwd(), policy.resolve().parent
    if home == here / "policies" or Path(output).is_absolute():
        return
    elsewhere = [
        folder
        for folder in _nearby(here, policy.resolve())
        if (folder / output).is_dir() and (folder / output).resolve() != Path(output).resolve()
    ]
    is_among_policies = home == here and here.name == "policies" and not output.startswith("..")
    found = next(filter(has_output, elsewhere), here.parent if is_among_policies else None)
    if found and not has_output(here):
        raise Unavailable(
            f"the output of {policy} belongs in {os.path.relpath(found / output)}, but `output` is relative "
            f"to the working directory (`render --out` overrides it); run this command in {found}"
        )


def _nearby(here: Path, policy: Path) -> list[Path]:
    """Return the parent folders of `here` and of the policy that may be the project's root.

    Inside a git repository, only its folders count. Outside git, the policy's parents count only at
    or below `here`.
    """
    repository = next(
        (folder for folder in (here, *here.parents) if (folder / ".git").exists()), None
    )
    above_policy = [
        folder for folder in policy.parents if folder.is_relative_to(repository or here)
    ]
    above_here = [folder for folder in here.parents if folder.is_relative_to(repository or folder)]
    return list(dict.fromkeys([*above_here, *above_policy]))
