"""What an integration implements to take part in `fleetgen import`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from fleetgen.commands.importing.credentials import Scrubber
from fleetgen.commands.importing.log import Log
from fleetgen.commands.importing.pools import Described
from fleetgen.commands.importing.wrappers import Values
from fleetgen.core.data import Json
from fleetgen.core.source import Node
from fleetgen.pipeline import Registry
from fleetgen.render.tree import Tree


class Importer:
    """One integration's part in one import. It keeps what it reads until the import ends.

    The methods are listed in the order in which they are called, and each does nothing by default.
    """

    input_name: ClassVar[str]  # what it reads, for the error that nothing was found
    charts: ClassVar[Sequence[str]] = ()  # whose values it imports
    skipped_charts: ClassVar[Mapping[str, str]] = {}  # each with the note that says so
    value_types: ClassVar[Mapping[str, str]] = {}  # the paths that it interprets, by their type

    def __init__(self, registry: Registry, scrubber: Scrubber, log: Log) -> None:
        self.registry, self.scrubber, self.log = registry, scrubber, log

    # Recognise the input.

    def recognises(self, document: Node) -> bool:
        """Return whether it turns this object into policy keys."""
        return False

    def adopt_files(self, documents: Sequence[Node], recognised: Sequence[Node]) -> Iterable[Node]:
        """Take whole files for the policy to point at, and return their documents."""
        return ()

    def add_document(self, document: Node) -> Iterable[Values]:
        """Take an object that it recognises, unscrubbed. Return any Helm values it stands for."""
        return ()

    def add_leftover(self, document: Node) -> bool:
        """Take an object that no importer recognises. Return False to have it noted as left out."""
        return False

    def chart_of(self, values: Node) -> str | None:
        """Return its chart, if these values have a key that only that chart has."""
        return None

    def subchart_of(self, values: Node, guess: Callable[[Node], str | None]) -> str | None:
        """Return its chart, if this part of a parent chart's values is for that chart."""
        return None

    def is_config(self, document: Node) -> bool:
        """Return whether this is its own configuration file, and not Helm values."""
        return False

    def add_config(self, config: Values) -> None:
        """Take a configuration file, unscrubbed."""

    def add_values(self, values: Values) -> None:
        """Take the scrubbed values of one of its `charts`."""

    # Contribute to the policy. After `read_pods`, only those that found something are called.

    def read(self) -> bool:
        """Interpret all that it took. Return whether it has anything to import."""
        return False

    def read_pods(self) -> Iterable[Json | None]:
        """Return its pod templates, so that pools are split by the labels that they select on."""
        return ()

    def adjust_nodes(self, described: Described, is_alone: bool) -> Described:
        """Correct what the nodes say. `is_alone` means that no other importer found anything."""
        return described

    def extend_cluster(self, cluster: Json) -> Json:
        """Return the cluster with its keys and pools added."""
        return cluster

    def extend_policy(self, policy: Json) -> Json:
        """Return the policy with its top-level keys added. Any path in them is absolute."""
        return policy

    # Compare the render with the input.

    def compare(self, tree: Tree) -> None:
        """Log each way in which its rendered objects differ from the input."""

    def suggest(self, tree: Tree) -> None:
        """Log the policy keys that could replace what its placed pods say by hand."""

    def compare_node_settings(self, tree: Tree) -> None:
        """Log each way in which the render would configure the nodes differently."""

    def relocate(self, policy: Json, destination: Path) -> Json:
        """Return the policy with its paths relative to where the user will save it."""
        return policy

    def finish(self, destination: Path) -> None:
        """Log its last notes, whether or not the policy rendered."""
