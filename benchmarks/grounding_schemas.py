"""The Spider, Defog and Sakila databases merged into one SQLite file, and padded with others."""

import random
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

_PADDING = Path(__file__).with_name("grounding_padding.txt")
_SATELLITES = {
    "history": "changed_by changed_date old_value new_value",
    "note": "author body",
    "attachment": "file_name size",
    "tag": "label color",
}
_FILLINGS = {
    "status": ["open", "closed", "pending", "active", "cancelled"],
    "city": ["London", "Paris", "Boston", "Chicago", "Tokyo", "Dallas"],
    "country": ["France", "Canada", "Japan", "Brazil", "United States"],
    "language": ["English", "French", "Spanish"],
    "first_name": ["Mary", "John", "Linda", "Omar", "Wei"],
    "last_name": ["Smith", "Young", "Price", "Garcia", "Long"],
    "color": ["red", "blue", "black"],
    "name": ["Standard", "Premium", "North", "Central", "Summer", "Global", "Family"],
}
_NUMBER = re.compile(r"amount|cost|price|total|quantity|year|rate|salary|score|age$|value|size")

Names = dict[tuple[str, str], str]
"""The merged name of each table, by its database and its own name in lower case."""


def databases(data: Path) -> list[Path]:
    sets = [sorted((data / name / "databases").glob("*.sqlite")) for name in ("spider", "defog")]
    return [data / "sakila" / "sakila.sqlite", *sets[0], *sets[1]]


def merge(sources: list[Path], target: Path, *, prefixed: bool = False, keys: bool = True) -> Names:
    """A name that is taken gets a number, as in `city_2`, unless all get their database's name."""
    names: Names = {}
    taken: Counter[str] = Counter()
    with closing(sqlite3.connect(f"file:{target}", uri=True, isolation_level=None)) as merged:
        merged.execute("PRAGMA synchronous = OFF")
        for source in sources:
            merged.execute("ATTACH ? AS origin", (f"file:{source}?mode=ro",))
            listing = "SELECT name FROM origin.sqlite_master WHERE type = 'table'"
            tables = [name for (name,) in merged.execute(listing) if not name.startswith("sqlite_")]
            for table in tables:
                taken[table.lower()] += 1
                count = taken[table.lower()]
                numbered = table if count == 1 else f"{table}_{count}"
                names[source.stem, table.lower()] = (
                    f"{source.stem}_{table}" if prefixed else numbered
                )
            own = {table: name for (db, table), name in names.items() if db == source.stem}
            for table in tables:
                _copy(merged, table, own, keys=keys)
            merged.execute("DETACH origin")
    return names


def _copy(merged: sqlite3.Connection, table: str, names: dict[str, str], *, keys: bool) -> None:
    columns = merged.execute(f'PRAGMA origin.table_info("{table}")').fetchall()
    parts = [f'"{name}" {kind}' for _, name, kind, *_ in columns]
    if primary := [f'"{c[1]}"' for c in sorted(columns, key=lambda c: c[5]) if c[5]]:
        parts.append(f"PRIMARY KEY ({', '.join(primary)})")
    for _, _, end, start, column, *_ in merged.execute(
        f'PRAGMA origin.foreign_key_list("{table}")'
    ):
        target = f'("{column}")' if column else ""
        if keys:
            parts.append(f'FOREIGN KEY ("{start}") REFERENCES "{names[end.lower()]}" {target}')
    name = names[table.lower()]
    merged.execute(f'CREATE TABLE main."{name}" ({", ".join(parts)})')
    merged.execute(f'INSERT INTO main."{name}" SELECT * FROM origin."{table}"')


def pad(target: Path, total: int) -> None:
    """Add invented business tables, many of which share words and values with the real ones."""
    dice = random.Random(0)
    with closing(sqlite3.connect(target)) as merged, merged:
        (present,) = merged.execute(
            "SELECT count(*) FROM sqlite_master WHERE type = 'table'"
        ).fetchone()
        for module, table, columns in list(_invented())[: total - present]:
            plain = [column for column in columns if not column.startswith(">")]
            parts = [f'"{c}" {_type(c)}' for c in plain] + [
                f'"{c[1:]}_id" INTEGER REFERENCES {module}_{c[1:]}' for c in columns if c[0] == ">"
            ]
            merged.execute(
                f"CREATE TABLE {module}_{table} "
                f"(id INTEGER PRIMARY KEY, {', '.join(parts)}, created_at TIMESTAMP)"
            )
            filled = [column for column in plain if column in _FILLINGS]
            for _ in range(12 if filled else 0):
                merged.execute(
                    f"INSERT INTO {module}_{table} ({', '.join(filled)}) "
                    f"VALUES ({', '.join('?' * len(filled))})",
                    [dice.choice(_FILLINGS[column]) for column in filled],
                )


def _invented() -> Iterator[tuple[str, str, list[str]]]:
    tables = [
        (line.partition(":")[0], table, columns.split())
        for line in _PADDING.read_text(encoding="utf-8").splitlines()[1:]
        for table, columns in re.findall(r"(\w+)\((.*?)\)", line)
    ]
    yield from tables
    for suffix, columns in _SATELLITES.items():
        for module, table, _ in tables:
            yield module, f"{table}_{suffix}", [f">{table}", *columns.split()]


def _type(column: str) -> str:
    if column.endswith(("_date", "_time")):
        return "TIMESTAMP"
    return "NUMERIC" if _NUMBER.search(column) else "TEXT"
