"""Node selector terms, and how they match labels."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from fleetgen.core.data import Json, present


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def __str__(self) -> str:
        listed = f" [{', '.join(self.values)}]" if self.values else ""
        return f"{self.key} {self.operator}{listed}"

    def to_json(self) -> Json:
        return present({"key": self.key, "operator": self.operator, "values": list(self.values)})

    def admits(self, value: str | None) -> bool:
        """Whether a node passes whose label has `value`, or that lacks it."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt" if len(self.values) == 1 and all(
                map(is_integer, (value, self.values[0]))
            ):
                actual, bound = int(value or ""), int(self.values[0])
                return actual > bound if self.operator == "Gt" else actual < bound
        return False


Term = tuple[Requirement, ...]  # all must hold


def is_integer(text: str | None) -> bool:
    return bool(re.fullmatch(r"[-+]?[0-9]{1,18}", text or ""))


def parse_term(term: Json) -> Term | None:
    """None for an empty term, which matches no node. `matchFields` name nodes: assume they exist."""
    if not term.get("matchExpressions") and not term.get("matchFields"):
        return None
    return tuple(
        Requirement(e["key"], e["operator"], tuple(e.get("values", ())))
        for e in term.get("matchExpressions", ())
    )


def term_json(term: Iterable[Requirement]) -> Json:
    return {"matchExpressions": [requirement.to_json() for requirement in term]}


def show_term(term: Term) -> str:
    return " and ".join(map(str, term))


def unmet(term: Term, labels: Mapping[str, str]) -> Requirement | None:
    return next((need for need in term if not need.admits(labels.get(need.key))), None)
