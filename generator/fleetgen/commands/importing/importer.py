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
    """One integration's part in one import. An instance keeps its input until the import ends.

    The methods are listed in the order in which they are called, and each does nothing by default.
    """

    input_name: ClassVar[str]  # names its input in the "found no ..." error
    charts: ClassVar[Sequence[str]] = ()  # the Helm charts whose values it imports
    skipped_charts: ClassVar[Mapping[str, str]] = {}  # chart name -> the note to log for it
    value_types: ClassVar[Mapping[str, str]] = {}  # type -> the value paths of that type

    def __init__(self, registry: Registry, scrubber: Scrubber, log: Log) -> None:
        self.registry, self.scrubber, self.log = registry, scrubber, log

    # Recognise the input.

    def recognises(self, document: Node) -> bool:
        """Return whether this importer turns the Kubernetes object into policy keys."""
        return False

    def adopt_files(self, documents: Sequence[Node], recognised: Sequence[Node]) -> Iterable[Node]:
        """Claim whole files for the policy to reference by path, and return their documents."""
        return ()

    def add_document(self, document: Node) -> Iterable[Values]:
        """Accept a recognised object, credentials included. Return its equivalent Helm values."""
        return ()

    def add_leftover(self, document: Node) -> bool:
        """Accept an object that no importer recognises, or return False to leave it out."""
        return False

    def chart_of(self, values: Node) -> str | None:
        """Return this importer's chart if the values have a key that is unique to that chart."""
        return None

    def subchart_of(self, values: Node, guess: Callable[[Node], str | None]) -> str | None:
        """Return this importer's chart if this section of a parent chart's values configures it."""
        return None

    def is_config(self, document: Node) -> bool:
        """Return whether the document is this integration's config file, and not Helm values."""
        return False

    def add_config(self, config: Values) -> None:
        """Accept a config file, whose credentials have not been removed yet."""

    def add_values(self, values: Values) -> None:
        """Accept the Helm values for one of `charts`, with credentials already removed."""

    # Contribute to the policy. After `read_pods`, only importers that found something are called.

    def read(self) -> bool:
        """Interpret all accepted input, and return whether there is anything to import."""
        return False

    def read_pods(self) -> Iterable[Json | None]:
        """Return the imported pod templates, so that pools are split by the labels they select."""
        return ()

    def adjust_nodes(self, described: Described, is_alone: bool) -> Described:
        """Correct the description of the nodes, using this importer's input.

        `is_alone` means that no other importer found anything.
        """
        return described

    def extend_cluster(self, cluster: Json) -> Json:
        """Return the cluster with this integration's keys and pools added."""
        return cluster

    def extend_policy(self, policy: Json) -> Json:
        """Return the policy with this integration's top-level keys added.

        File paths in the added keys must be absolute. `relocate` makes them relative later.
        """
        return policy

    # Compare the render with the input.

    def compare(self, tree: Tree) -> None:
        """Log each way in which this integration's rendered objects differ from the input."""

    def suggest(self, tree: Tree) -> None:
        """Log the policy keys that could replace hand-written scheduling fields in the pods."""

    def compare_node_settings(self, tree: Tree) -> None:
        """Log each way in which the render would configure the nodes differently."""

    def relocate(self, policy: Json, destination: Path) -> Json:
        """Return the policy with its paths relative to where the user will save it."""
        return policy

    def finish(self, destination: Path) -> None:
        """Log any final notes. This is called whether or not the policy rendered."""
