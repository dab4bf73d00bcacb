"""Finds what a query's rows can be split by: in its tables, and along joins that repeat no row."""

import asyncio
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from core.checks.sql.parsing.blocks import Block, Field
from core.checks.sql.parsing.nodes import render
from core.grounding.profiles import is_personal, json_leaves, profiled_columns, stored_form
from core.grounding.table_status import table_statuses
from core.reports.change.measure import AMOUNTS, Dimension, Reader
from core.sources.sql.engine import Engine
from core.sources.sql.quoting import quote, quote_table
from core.types.cells import Cell, to_text
from core.types.formatting import is_amount
from core.types.schema import Column, Schema, TableSchema
from core.types.words import words

_MOST_TABLES = 14
_MOST_JOINS = 5
_PER_TABLE, _DETAILED_PER_TABLE = 14, 4
_SAMPLED_ROWS = 400
_FEW_VALUES, _FEW_NUMBERS = 120, 12
_LONGEST_VALUE = 80
_BRIDGE_COLUMNS = 3
_LABEL = re.compile(r"(?:name|title|label)$", re.IGNORECASE)
_ID = re.compile(r"(?:^|_)id$|[a-z]I[dD]$")
# Of a joined table, such a column tells how things have turned out since, and not what they were.
_OUTCOME = re.compile(r"\b(?:status|state|stage|reason|active|churn\w*|cancel\w*|deleted|closed)\b")
_PLACE = re.compile(r"address|billing|shipping|cit(?:y|ies)|countr")


class Join(NamedTuple):
    """To a table whose `key` is unique, from the column `own` of the table before it."""

    own: str
    table: TableSchema
    key: str


@dataclass(frozen=True, eq=False)
class Route:
    """How a table is reached from the SELECT that adds up the measure."""

    path: tuple[tuple[Block, str], ...]
    """Each SELECT on the way in, with its name for the next one or, in the last, for the table."""
    table: TableSchema
    joins: tuple[Join, ...] = ()
    columns: dict[str, str] | None = None
    """The names under which a subquery passes the table's columns on, if it passes only some."""

    def name_of(self, column: str) -> str | None:
        return column if self.columns is None else self.columns.get(column)


@dataclass(frozen=True, eq=False, kw_only=True)
class ColumnDimension(Dimension):
    """A column, or a key in a JSON column."""

    route: Route
    column: str
    keys: tuple[str, ...] = ()

    def expression(self, column: str, engine: Engine) -> str:
        if not self.keys:
            return column
        return engine.json_text.format(
            column=column, path=".".join(self.keys), keys=",".join(self.keys)
        )


async def find_dimensions(
    block: Block,
    schema: Schema,
    read: Reader,
    measured: Collection[tuple[str, str]],
    *,
    is_ratio: bool,
) -> list[ColumnDimension]:
    """The nearest come first. `measured` are the columns that the measure is made from."""
    routes = await _routes(list(_own_routes(block, ())), schema, read)
    samples = await asyncio.gather(*(_sample(route.table, schema, read) for route in routes))
    joined = {
        (r.joins[-2].table.name if len(r.joins) > 1 else "", r.joins[-1].own)
        for r in routes
        if r.joins
    }
    found: dict[str, ColumnDimension] = {}
    for route, sample in zip(routes, samples, strict=True):
        table, own = route.table, []
        holds_measure = route is routes[0] or any(name == table.name for name, _ in measured)
        for column, cells in sample.items():
            is_measured = (table.name, column.name) in measured
            is_followed = (table.name if route.joins else "", column.name) in joined
            said = " ".join(words(column.name))
            is_outcome = (
                not holds_measure
                and _OUTCOME.search(said)
                and not _PLACE.search(f"{table.name} {said}")
            )
            if (name := route.name_of(column.name)) and not (
                is_outcome or is_followed or (is_measured and is_ratio)
            ):
                own += [
                    ColumnDimension(
                        ".".join([column.name, *keys]),
                        count,
                        route,
                        route=route,
                        column=name,
                        keys=keys,
                    )
                    for keys, count in _splits(table, column, cells, is_measured=is_measured)
                ]
        # Texts say more than numbers and flags do, if not all can be tried.
        own.sort(
            key=lambda d: not any(isinstance(c, str | dict) for c in sample[_column(table, d)])
        )
        for each in [
            *[d for d in own if d.values][:_PER_TABLE],
            *[d for d in own if not d.values][:_DETAILED_PER_TABLE],
        ]:
            is_vague = each.name in found or each.name.casefold() in (
                "name",
                "title",
                "label",
                "id",
                "type",
                *AMOUNTS,
            )
            name = f"{table.bare_name}.{each.name}" if is_vague else each.name
            found.setdefault(name, replace(each, name=name))
    return list(found.values())


def _column(table: TableSchema, dimension: ColumnDimension) -> Column:
    return next(c for c in table.columns if dimension.route.name_of(c.name) == dimension.column)


def _own_routes(block: Block, above: tuple[tuple[Block, str], ...]) -> Iterator[Route]:
    for relation in block.relations:
        if relation.label is None:
            continue
        path = (*above, (block, render(relation.label, block.engine)))
        if relation.table:
            yield Route(path, relation.table)
        elif relation.inner and relation.inner.passes_every_row:
            yield from _own_routes(relation.inner, path)
        else:
            origins = {name: block.origin(Field(relation, name)) for name in relation.columns or ()}
            for table in {o.table.name: o.table for o in origins.values() if o}.values():
                passed = {
                    o.column.name: name for name, o in origins.items() if o and o.table is table
                }
                yield Route(path, table, columns=passed)


async def _routes(own: list[Route], schema: Schema, read: Reader) -> list[Route]:
    """Breadth first, and to each table once."""
    routes = list({route.table.name: route for route in reversed(own)}.values())[::-1]
    seen = {route.table.name for route in routes} | table_statuses(schema).keys()
    for route in routes:
        for join in _joins_from(route, schema) if len(route.joins) < _MOST_JOINS else ():
            if join.table.name not in seen and len(routes) < _MOST_TABLES:
                seen.add(join.table.name)
                if await _is_unique(join, schema, read):
                    routes.append(Route(route.path, join.table, (*route.joins, join)))
    return routes


def _joins_from(route: Route, schema: Schema) -> Iterator[Join]:
    for link in (each for each in schema.links if len(each.start_columns) == 1):
        [start], [end] = link.start_columns, link.end_columns
        if link.start == route.table.name and (own := route.name_of(start)):
            yield Join(own, schema.by_name[link.end], end)
        elif link.end == route.table.name and (own := route.name_of(end)):
            # A table that pairs this one with another often has just one row for each.
            child = schema.by_name[link.start]
            is_pairing = len(child.columns) <= _BRIDGE_COLUMNS and any(
                other.start == child.name and other.end != link.end for other in schema.links
            )
            if is_pairing or (start,) == child.primary_key:
                yield Join(own, child, start)


async def _is_unique(join: Join, schema: Schema, read: Reader) -> bool:
    if (join.key,) == join.table.primary_key:
        return True
    key, table = quote(join.key, schema.dialect), quote_table(join.table, schema.dialect)
    result = await read(f"SELECT COUNT({key}) - COUNT(DISTINCT {key}) FROM {table}")
    return result is not None and result.rows == ((0,),)


async def _sample(table: TableSchema, schema: Schema, read: Reader) -> dict[Column, list[Cell]]:
    columns = [
        c
        for c in profiled_columns(table)
        if not re.search("date|time|real|float|double", c.type, re.IGNORECASE)
    ]
    names = ", ".join(quote(column.name, schema.dialect) for column in columns)
    query = f"SELECT {names} FROM {quote_table(table, schema.dialect)} LIMIT {_SAMPLED_ROWS}"
    result = await read(query) if columns else None
    return {c: [row[n] for row in result.rows] for n, c in enumerate(columns)} if result else {}


def _splits(
    table: TableSchema, column: Column, cells: Sequence[Cell], *, is_measured: bool
) -> Iterator[tuple[tuple[str, ...], int]]:
    """For the column, or each key in it: about how many values it has, or 0 for very many."""
    if leaves := json_leaves(cells):
        yield from _json_splits(leaves)
        return
    known = [cell for cell in cells if cell is not None]
    count, is_id = len(set(map(to_text, cells))), bool(_ID.search(column.name))
    is_few = count <= _FEW_VALUES and (count <= len(cells) / 2 or len(cells) < _SAMPLED_ROWS)
    repeats = count < len(known) * 0.95
    if all(isinstance(cell, str) for cell in known):
        if any(len(str(cell)) > _LONGEST_VALUE for cell in known) or stored_form(column, known):
            return
        if is_few and not is_personal(column, known):
            yield (), count + 1
        elif (repeats or _LABEL.search(column.name)) and not is_personal(column, known):
            yield (), 0
    elif all(isinstance(cell, int) for cell in known) and not (
        is_measured or (is_amount(column.name) and not is_id)
    ):
        if is_few if is_id else count <= min(_FEW_NUMBERS, len(cells) / 2):
            yield (), count + 1
        elif is_id and (repeats or (column.name,) in (table.primary_key, (table.columns[0].name,))):
            yield (), 0


def _json_splits(leaves: dict[str, list[Cell]]) -> Iterator[tuple[tuple[str, ...], int]]:
    for path, values in leaves.items():
        count = len(set(map(to_text, values)))
        is_plain = re.fullmatch(r"[A-Za-z_][\w.]*", path, re.ASCII) and isinstance(
            values[0], str | bool
        )
        if (
            is_plain
            and count <= min(_FEW_VALUES, len(values) / 2)
            and not is_personal(Column(path, ""), values)
        ):
            yield tuple(path.split(".")), count + 1
