"""Turns `:name` parameters into the driver's placeholders, leaving all other text alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from core.cells import Cell
from core.sources.sql.dialects import Rules
from core.sources.sql.lexer import scan


@dataclass(frozen=True)
class Statement:
    text: str
    values: Mapping[str, Cell] = field(default_factory=dict)
    """In the order of their placeholders' numbers. With none, the driver must not touch `text`."""
    zone: str | None = None
    """The session's time zone while it runs, as a name or an offset. None keeps the server's."""


def bind(text: str, parameters: Mapping[str, Cell], rules: Rules) -> Statement:
    values: dict[str, Cell] = {}
    pieces = []
    for token in scan(text, rules) if parameters else ():
        name = token.text[1:]
        if token.kind == "parameter" and name in parameters:
            values[name] = parameters[name]
            pieces.append(rules.placeholder.format(name=name, number=list(values).index(name) + 1))
        else:
            pieces.append(token.text.replace("%", rules.percent))
    return Statement("".join(pieces), values) if values else Statement(text)
