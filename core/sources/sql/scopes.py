"""The names that are in reach at one place in a query."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlglot import exp

from core.sources.schema import Table
from core.sources.sql.catalog.catalog import Origin

Origins = frozenset[Origin]
NOTHING: Origins = frozenset()


class Output(NamedTuple):
    name: str
    origins: Origins


@dataclass
class TableUse:
    """One mention of a real table."""

    node: exp.Table
    table: Table
    shown_whole: bool = False
    """A star or a whole row stands for its columns."""
    implicit: bool = False
    """Its columns are matched by name or by position, without being written."""


@dataclass(frozen=True)
class Relation:
    """What a table, a subquery or a table function offers to the query around it."""

    outputs: tuple[Output, ...] = ()
    filters: Origins = NOTHING
    """What decides which rows there are, and their order."""
    withheld: dict[str, Origin] = field(default_factory=dict)
    """Columns that it would have if they were not hidden."""
    spill: Origins | None = None
    """The origins of further columns, where there may be some whose names are unknown."""
    uses: tuple[TableUse, ...] = ()
    pending: bool = False
    """A WITH query that is in reach before it is resolved, as in its own recursive arm."""

    @property
    def origins(self) -> Origins:
        return (self.spill or NOTHING).union(*(output.origins for output in self.outputs))

    def column(self, name: str) -> Origins | None:
        found = [output.origins for output in self.outputs if output.name == name]
        return NOTHING.union(*found) if found else None

    def renamed(self, names: list[str]) -> "Relation":
        if not names:
            return self
        if self.spill is not None or len(names) > len(self.outputs):
            return replace(self, outputs=tuple(Output(name, self.origins) for name in names))
        first = (Output(name, old.origins) for name, old in zip(names, self.outputs, strict=False))
        return replace(self, outputs=(*first, *self.outputs[len(names) :]))


def side_by_side(relations: list[Relation]) -> Relation:
    spills = [relation.spill for relation in relations if relation.spill is not None]
    return Relation(
        outputs=tuple(output for relation in relations for output in relation.outputs),
        filters=NOTHING.union(*(relation.filters for relation in relations)),
        withheld={k: v for relation in relations for k, v in relation.withheld.items()},
        spill=NOTHING.union(*spills) if spills else None,
        uses=tuple(use for relation in relations for use in relation.uses),
    )


def stacked(arms: list[Relation]) -> Relation:
    """The arms of a UNION or the like: names come from the first, values from all."""
    first, everything = arms[0], side_by_side(arms)
    aligned = everything.spill is None and len({len(arm.outputs) for arm in arms}) == 1
    origins = everything.origins
    outputs = tuple(
        Output(
            output.name,
            NOTHING.union(*(arm.outputs[place].origins for arm in arms)) if aligned else origins,
        )
        for place, output in enumerate(first.outputs)
    )
    return Relation(outputs, everything.filters, first.withheld, None if aligned else origins)


@dataclass
class Scope:
    outer: "Scope | None" = None
    ctes: dict[str, Relation] = field(default_factory=dict)
    sources: list[tuple[str, Relation]] = field(default_factory=list)
    aliases: Relation = field(default_factory=Relation)
    filters: set[Origin] = field(default_factory=set)

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def named(self, alias: str) -> list[Relation]:
        """Every source in reach under this name, the nearest first."""
        return [r for scope in self.outwards() for name, r in scope.sources if name == alias]

    def joined(self) -> Relation:
        return side_by_side([relation for _, relation in self.sources])
