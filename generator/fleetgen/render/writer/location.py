"""Notices a command that runs in another folder than the one that a policy's `output` starts at."""

import os
from collections.abc import Collection
from pathlib import Path

from fleetgen.core.findings import Unavailable
from fleetgen.render.writer.ownership import Output


def require_project_folder(policy: Path, output: str, clusters: Collection[str]) -> None:
    """Stop if the policy has no output here, and another folder is plainly the one to start at."""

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
            f"the output of {policy} belongs in {os.path.relpath(found / output)}, and `output` starts "
            f"at the working directory (`render --out` names another); run this command in {found}"
        )


def _nearby(here: Path, policy: Path) -> list[Path]:
    """Folders above the policy or above `here`, unless the two have nothing to do with each other."""
    repository = next((each for each in (here, *here.parents) if (each / ".git").exists()), None)
    above_policy = [each for each in policy.parents if each.is_relative_to(repository or here)]
    above_here = [each for each in here.parents if each.is_relative_to(repository or each)]
    return list(dict.fromkeys([*above_here, *above_policy]))
