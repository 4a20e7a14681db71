"""Compile one fleet policy into Helm values and manifests."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fleetgen.api import compile_policy

__all__ = ["compile_policy"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that `fleetgen --help` does not wait for the whole pipeline.
    if name == "compile_policy":
        from fleetgen.api import compile_policy

        return compile_policy
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
