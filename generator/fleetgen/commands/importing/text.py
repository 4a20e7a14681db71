"""Writes a policy as YAML that is easy to edit by hand, and compiles such text."""

from typing import Any

from fleetgen.core.data import Json, present
from fleetgen.core.scratch import scratch_folder
from fleetgen.core.yaml_out import dump, dump_inline
from fleetgen.pipeline import Build, Registry, build_policy

_SCHEMA_LINE = "# yaml-language-server: $schema=fleet.schema.json\n"
_LONGEST_INLINE = 80
SCRATCH_NAME = "the-new-policy.yaml"


def policy_text(policy: Json) -> str:
    def is_inline(data: Any, depth: int) -> bool:
        return depth > 2 and len(dump_inline(data)) <= _LONGEST_INLINE

    sections = present({"apiVersion": "fleetgen/v1", "kind": "Fleet"} | policy)
    return _SCHEMA_LINE + dump(sections, is_inline)


def compile_text(text: str, registry: Registry) -> Build:
    """Compile policy text that is not saved yet, by way of a temporary file."""
    with scratch_folder() as folder:
        (path := folder / SCRATCH_NAME).write_text(text, encoding="utf-8")
        return build_policy(path, folder.anchor, registry)  # its manifests may be anywhere
