"""The files of a new repository."""

import json
import re
from contextlib import suppress
from importlib import metadata, resources
from pathlib import Path

from fleetgen.core.findings import Unavailable
from fleetgen.policy.schema import policy_schema

_COPIED = {
    "policies/fleet.yaml": "fleet.yaml",
    "Makefile": "Makefile",
    ".github/workflows/fleet.yaml": "workflow.yaml",
    ".gitignore": "gitignore",
}


def installed_from() -> str | None:
    """Where pip got this copy of fleetgen, in pip's own words."""
    record = json.loads(metadata.distribution("fleetgen").read_text("direct_url.json") or "{}")
    url = re.sub(r"^(https?://)[^/@]*@", r"\1", record.get("url", ""))
    if vcs := record.get("vcs_info"):
        return f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return url or None


def starter_files() -> dict[str, str]:
    folder = resources.files("fleetgen.templates") / "init"
    source = installed_from() or "git+https://example.com/fleetgen.git@main"
    return {path: (folder / name).read_text(encoding="utf-8") for path, name in _COPIED.items()} | {
        "policies/fleet.schema.json": json.dumps(policy_schema(), indent=2) + "\n",
        "requirements.txt": f"# CI installs fleetgen from here.\nfleetgen @ {source}\n",
    }


def write_whole(path: Path, text: str) -> None:
    """The file appears complete or not at all, as a later `init` keeps whatever it finds."""
    part = path.with_name(f".{path.name}.fleetgen-part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        part.unlink(missing_ok=True)
        part.write_text(text, encoding="utf-8")
        part.rename(path)
    except OSError as error:
        raise Unavailable(f"cannot write {path}: {error.strerror}") from error
    finally:
        with suppress(OSError):
            part.unlink()
