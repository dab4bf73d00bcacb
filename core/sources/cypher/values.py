"""The driver's values as cells that people can read, without the properties that are hidden."""

from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal

from neo4j.graph import Entity, Node, Path, Relationship
from neo4j.spatial import Point, WGS84Point
from neo4j.time import Date, DateTime, Duration, Time
from neo4j.vector import Vector

from core.cells import Cell
from core.sources.cypher.access import NO_LABEL
from core.sources.cypher.footprint import Footprint
from core.sources.secrets.values import MASK, is_secret_entry, masked_text
from core.sources.visibility import Visibility


def readable_row(
    row: Iterable[object], footprint: Footprint, visibility: Visibility
) -> list[object]:
    def is_revealed(number: int) -> bool:
        return all(
            read and read[0].names and all(visibility.reveals(n, read[1]) for n in read[0].names)
            for read in footprint.columns.get(number, [None])
        )

    return [
        (revealed if visibility.revealed and is_revealed(number) else readable)(value, visibility)
        for number, value in enumerate(row)
    ]


def readable(value: object, visibility: Visibility) -> object:  # noqa: C901
    """A value of plain Python types, with its secrets masked, for `to_cell` to finish."""
    match value:
        case None | int() | float():
            return value
        case str():
            return masked_text(value)
        case Node():
            return _properties(value, value.labels or [NO_LABEL], visibility)
        case Relationship():
            return {":type": value.type} | _properties(value, [value.type], visibility)
        case Path():
            return _steps(value, visibility)
        case Date() | DateTime() | Time():
            return value.to_native()
        case Duration():
            return value.iso_format()
        case Point():
            axes = ("longitude", "latitude", "height") if isinstance(value, WGS84Point) else "xyz"
            return dict(zip(axes, value, strict=False))
        case Vector():
            return f"[{len(value):,} numbers]"
        case dict():
            return {key: _entry(value, key, visibility) for key in value}
        case list():
            return [readable(item, visibility) for item in value]
        case _:
            return value


def revealed(value: object, visibility: Visibility) -> object:
    """A property that the source's `revealed` lists, in which nothing is masked."""
    if isinstance(value, list):
        return [revealed(item, visibility) for item in value]
    return value if isinstance(value, str) else readable(value, visibility)


def _entry(entries: Mapping[str, object], key: str, visibility: Visibility) -> object:
    return MASK if is_secret_entry(entries, key) else readable(entries[key], visibility)


def to_parameter(cell: Cell) -> object:
    """Cypher has no decimals, and no integers beyond 64 bits."""
    match cell:
        case Decimal():
            return float(cell)
        case int() if not -(2**63) <= cell < 2**63:
            return float(Decimal(cell))
        case list():
            return [to_parameter(item) for item in cell]
        case dict():
            return {key: to_parameter(item) for key, item in cell.items()}
        case _:
            return cell


def _properties(
    entity: Entity, names: Collection[str], visibility: Visibility
) -> dict[str, object]:
    # Sorted, because the engines keep them in different orders.
    properties = dict(entity)
    return {
        key: revealed(entity[key], visibility)
        if all(visibility.reveals(name, key) for name in names)
        else _entry(properties, key, visibility)
        for key in sorted(entity.keys())
        if not isinstance(entity[key], Vector)
        and all(visibility.sees_column(name, key) for name in names)
    }


def _steps(path: Path, visibility: Visibility) -> list[object]:
    """Its nodes, with an arrow such as `-[:KNOWS]->` between each two."""
    steps = [readable(path.start_node, visibility)]
    for relationship, node in zip(path.relationships, path.nodes[1:], strict=True):
        line = f"-[:{relationship.type}]-"
        steps += [f"{line}>" if relationship.end_node == node else f"<{line}"]
        steps += [readable(node, visibility)]
    return steps
