"""Evaluates GitHub Actions `${{ }}` expressions, as far as their values are known before a run.

Values are YAML nodes, so a label that came through a matrix or an input keeps its file and line.
"""

import re
from collections.abc import Mapping

from fleetgen.core.findings import Refusal
from fleetgen.core.source import Node, Position
from fleetgen.core.yaml_in import read_documents

Contexts = Mapping[str, Node]

_EXPRESSION = re.compile(r"\$\{\{((?:'[^']*'|[^'])*?)\}\}", re.DOTALL)
_TOKEN = re.compile(r"\s*('(?:[^']|'')*'|\|\||&&|[=!]=|[\w.-]+|\S)")
_MAX_TOKENS = 200
_MAX_LENGTH = 100_000  # of a value; repeated substitution can grow text exponentially


class Unknown(Exception):
    """The value depends on the workflow run, or on syntax that this module does not evaluate."""


def expand(node: Node, contexts: Contexts) -> Node:
    """Return `node` with each `${{ }}` expression replaced by its value.

    A string that contains an expression of unknown value is left unchanged.
    """
    if isinstance(node.value, dict):
        return Node({k: expand(v, contexts) for k, v in node.value.items()}, node.position)
    if isinstance(node.value, list):
        return Node([expand(item, contexts) for item in node.value], node.position)
    if not is_unresolved(node):
        return node
    pieces = _EXPRESSION.split((node.text or "").strip())
    try:
        values = [_Parser(piece, contexts, node.position).whole() for piece in pieces[1::2]]
        if len(values) == 1 and not any(pieces[::2]):
            return values[0]
        pieces[1::2] = map(_text, values)
    except Unknown:
        return node
    if sum(map(len, pieces)) > _MAX_LENGTH:
        return node
    return Node("".join(pieces), node.position, quoted=True)


def is_unresolved(node: Node) -> bool:
    """Return whether the node's text still contains a `${{ }}` expression."""
    return "${{" in (node.text or "")


def _known(value: Node | None) -> Node:
    """Return `value`, or raise `Unknown` if the value is missing or still contains an expression."""
    if value is None or is_unresolved(value):
        raise Unknown
    return value


def _text(value: Node | None) -> str:
    if isinstance((node := _known(value)).value, dict | list) or len(node.text or "") > _MAX_LENGTH:
        raise Unknown
    return node.text or ""


def _is_true(value: Node) -> bool:
    return isinstance(value.value, dict | list) or bool(value.plain())


class _Parser:
    """A recursive-descent evaluator of one expression.

    An unknown operand is None. The result is unknown only if it depends on that operand.
    """

    def __init__(self, text: str, contexts: Contexts, position: Position) -> None:
        dotted = re.sub(r"\['([\w-]+)'\]", r".\1", text)  # matrix['runner'] is matrix.runner
        self._tokens = _TOKEN.findall(dotted)[::-1]
        self._contexts = contexts
        self._position = position

    def whole(self) -> Node:
        """Evaluate the whole expression, or raise `Unknown`."""
        value = self._or() if len(self._tokens) <= _MAX_TOKENS else None
        return _known(None if self._tokens else value)

    def _take(self, token: str) -> bool:
        """Consume the next token if it equals `token`, and return whether it did."""
        return bool(self._tokens) and self._tokens[-1] == token and bool(self._tokens.pop())

    def _or(self) -> Node | None:
        value = self._and()
        while self._take("||"):
            other = self._and()
            value = other if value and not _is_true(value) else value
        return value

    def _and(self) -> Node | None:
        value = self._comparison()
        while self._take("&&"):
            other = self._comparison()
            value = other if value and _is_true(value) else value
        return value

    def _comparison(self) -> Node | None:
        left = self._operand()
        for operator in ("==", "!="):
            if self._take(operator):
                right = self._operand()
                if left is None or right is None or type(left.plain()) is not type(right.plain()):
                    return None  # GitHub would cast both to numbers
                is_equal = _text(left).lower() == _text(right).lower()
                return Node.of(is_equal == (operator == "=="), self._position)
        return left

    def _operand(self) -> Node | None:
        if self._take("!"):
            value = self._operand()
            return value and Node.of(not _is_true(value), self._position)
        if self._take("("):
            return next(iter(self._arguments()), None)
        if not self._tokens:
            raise Unknown
        token = self._tokens.pop()
        if token.startswith("'"):
            return Node(token[1:-1].replace("''", "'"), self._position, quoted=True)
        if self._take("("):
            return self._call(token.lower(), self._arguments())
        if token in ("true", "false", "null") or token.isdigit():
            return Node(None if token == "null" else token, self._position)
        return self._look_up(*token.split("."))

    def _arguments(self) -> list[Node | None]:
        arguments = []
        while not self._take(")"):
            arguments.append(self._or())
            self._take(",")
        return arguments

    def _look_up(self, context: str, *keys: str) -> Node | None:
        value = self._contexts.get(context.lower())
        for key in keys:
            if value is None or is_unresolved(value):
                return None
            found = (v for k, v in value.entries.items() if k.lower() == key.lower())
            value = next(found, Node(None, self._position))
        return None if value is None or is_unresolved(value) else value

    def _call(self, function: str, arguments: list[Node | None]) -> Node | None:
        """Evaluate a call to `format` or `fromJSON`. Return None for any other function."""
        if function not in ("format", "fromjson") or not arguments or None in arguments:
            return None
        first, *others = map(_text, arguments)
        if function == "format":
            for index, text in enumerate(others):
                if first.count(f"{{{index}}}") * len(text) > _MAX_LENGTH:
                    raise Unknown
                first = first.replace(f"{{{index}}}", text)
            return Node(first, self._position, quoted=True)
        try:
            [document] = read_documents(first, "")
        except (Refusal, ValueError):
            return None
        return Node.of(document.plain(), _known(arguments[0]).position)
