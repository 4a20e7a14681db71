"""What an import has to tell its user."""

from dataclasses import dataclass, field

from fleetgen.core.credentials.mask import Mask
from fleetgen.core.source import Position


@dataclass
class Log:
    lines: dict[str, None] = field(default_factory=dict)
    first_loss: str | None = None  # its message, without its position
    has_left_out_pods: bool = False
    mask: Mask = field(default_factory=Mask)  # of the credentials met so far

    def note(self, position: Position, message: str) -> None:
        """Something assumed or dropped that changes nothing in the cluster."""
        self._add(position, "note", message)

    def leave_out(self, position: Position, message: str) -> None:
        """Pods that stay the user's to apply."""
        self.note(position, message)
        self.has_left_out_pods = True

    def suggest(self, position: Position, message: str) -> None:
        self._add(position, "suggestion", message)

    def loss(self, position: Position, message: str) -> None:
        """The policy does not say what the input did."""
        self._add(position, "differs", message)
        if self.first_loss is None:
            self.first_loss = self.mask.message(message, position)

    @property
    def is_lossless(self) -> bool:
        return self.first_loss is None

    def _add(self, position: Position, kind: str, message: str) -> None:
        self.lines[f"{position}: {kind}: {self.mask.message(message, position)}"] = None
