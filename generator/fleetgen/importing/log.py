"""What an import has to tell its user."""

from dataclasses import dataclass, field

from fleetgen.core.source import Position


@dataclass
class Log:
    lines: dict[str, None] = field(default_factory=dict)
    is_lossless: bool = True

    def note(self, position: Position, message: str) -> None:
        """Something assumed or dropped that changes nothing in the cluster."""
        self.lines[f"{position}: note: {message}"] = None

    def suggest(self, position: Position, message: str) -> None:
        self.lines[f"{position}: suggestion: {message}"] = None

    def loss(self, position: Position, message: str) -> None:
        """The policy does not say what the input did."""
        self.lines[f"{position}: differs: {message}"] = None
        self.is_lossless = False
