"""What was found for one question in one source."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from core.analysis.grounding.values import StoredValue
from core.sources.schema import Link, Schema


@dataclass(frozen=True)
class ValueMatch:
    typed: str
    stored: StoredValue


@dataclass(frozen=True, kw_only=True)
class Grounding:
    """All of it is visible to the audience that asked."""

    schema: Schema
    tables: Mapping[str, str]
    """The tables that the question needs and those that connect them, best first, with reasons."""
    nearby: tuple[str, ...] = ()
    """Further likely tables, best first. The less sure the choice, the more there are."""
    joins: tuple[Link, ...] = ()
    """The links among `tables`."""
    columns: frozenset[tuple[str, str]] = frozenset()
    """The columns that the question touches, each with its table."""
    values: tuple[ValueMatch, ...] = ()
    categories: Mapping[tuple[str, str], tuple[str, ...]] = field(default_factory=dict)
    """The values of those columns of `tables` that repeat only a few, such as a status."""
    definitions: Mapping[str, str] = field(default_factory=dict)
    """The business terms that the question uses, with their meanings."""
    description: str = ""
    """The context file's description of the source."""
    notices: tuple[str, ...] = ()
    score: float = 0
    """About 1 for each word of the question that this source explains."""
