"""The driver's values as cells that people can read, without the properties that are hidden."""

from collections.abc import Collection
from decimal import Decimal

from neo4j.graph import Entity, Node, Path, Relationship
from neo4j.spatial import Point, WGS84Point
from neo4j.time import Date, DateTime, Duration, Time
from neo4j.vector import Vector

from core.cells import Cell
from core.sources.cypher.access import NO_LABEL
from core.sources.visibility import Visibility


def readable(value: object, visibility: Visibility) -> object:  # noqa: C901
    """A value of plain Python types, for `to_cell` to finish."""
    match value:
        case None | str() | int() | float():
            return value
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
            return {key: readable(item, visibility) for key, item in value.items()}
        case list():
            return [readable(item, visibility) for item in value]
        case _:
            return value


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
    return {
        key: readable(entity[key], visibility)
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
