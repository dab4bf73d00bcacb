"""Whether a probe's rows are those of the answer."""

from collections import Counter
from collections.abc import Collection

from core.cells import Cell, to_text


def same_rows(one: Collection[tuple[Cell, ...]], other: Collection[tuple[Cell, ...]]) -> bool:
    """In any order, and but for the noise of summing in another order."""

    def counted(rows: Collection[tuple[Cell, ...]]) -> Counter[tuple[str, ...]]:
        return Counter(tuple(map(comparable, row)) for row in rows)

    return counted(one) == counted(other)


def comparable(cell: Cell) -> str:
    if isinstance(cell, list):
        return repr(sorted(map(comparable, cell)))
    return f"{cell:.12g}" if isinstance(cell, float) else to_text(cell)
