"""A column's profile: what a careful analyst would check before writing a query on it."""

import asyncio
import json
import re
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from typing import Literal

from core.sources.cypher.syntax import every
from core.sources.quoting import literal, quoted, table_name
from core.sources.result import Result
from core.types.cells import Cell, is_number, to_text
from core.types.errors import ScanRefused
from core.types.schema import Column, Dialect, TableSchema
from core.types.secret_names import looks_secret
from core.types.text import shorten, shorten_value
from core.types.words import words

SAMPLED_ROWS = 2_000
_MOST_COLUMNS = 80
_MOST_VALUES = 25
_MOST_PATHS = 15
_VALUES_PER_PATH = 8
_VALUE_CHARACTERS = 40
_JSON_DEPTH = 3
_RANGE_SECONDS = 2
_CELLS_FOR_FORM = 300
_MOSTLY = 0.9

Reader = Callable[[str], Awaitable[Result | None]]
StoredForm = Literal[
    "epoch seconds",
    "epoch milliseconds",
    "numbers as text",
    "formatted amounts as text",
    "ISO dates as text",
    "dates as text that is not ISO",
    "times as text",
]

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TEXT_FORMS: dict[StoredForm, re.Pattern[str]] = {
    "ISO dates as text": re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:.*)?"),
    "dates as text that is not ISO": re.compile(
        rf"(?:\d\d?([/.-])\d\d?\1(?:\d\d){{1,2}}|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}"
        rf"|{_MONTH} \d\d?,? \d{{4}})(?:[ ,T].*)?",
        re.IGNORECASE,
    ),
    "times as text": re.compile(r"\d{1,3}:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"),
    "numbers as text": re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?"),
    "formatted amounts as text": re.compile(
        r"[-(]?[$€£¥]? ?-?(?:\d{1,3}(?:[,.]\d{3})+|0|[1-9]\d*)(?:[.,]\d+)? ?[$€£¥%]?\)?"
    ),
}
# From 1990 to 2100.
_EPOCHS: dict[StoredForm, tuple[float, float]] = {
    "epoch seconds": (6.3e8, 4.1e9),
    "epoch milliseconds": (6.3e11, 4.1e12),
}
_ABOUT_TIME = re.compile(r"date|time|stamp|epoch|creat|updat|modif|\b(?:at|on|ts)\b")
_UNREADABLE = re.compile(r"blob|binary|bytea|geo|point|polygon|vector|xml", re.IGNORECASE)
_PERSONAL = re.compile(
    r"mail|phone|mobile|address|birth|ssn|iban|passport|\bip\b|(?:first|last|full|sur|user) ?name"
    r"|\b(?:card|tax|account) (?:id|n)"
)
_OF_PEOPLE = re.compile(
    r"user|customer|client|employee|staff|patient|member|contact|person|people|student|invit"
)
_LONG_NUMBER = re.compile(r"\d{6}")


def profiled_columns(table: TableSchema) -> list[Column]:
    readable = (c for c in table.columns if not _UNREADABLE.search(c.type))
    return [column for column in readable if not looks_secret(column.name)][:_MOST_COLUMNS]


def sample_query(table: TableSchema, columns: Sequence[Column], dialect: Dialect) -> str:
    names = [quoted(column.name, dialect) for column in columns]
    if dialect == "cypher":
        items = ", ".join(f"n.{name}" for name in names)
        return f"MATCH {every(table.kind, table.name)} WITH n LIMIT {SAMPLED_ROWS} RETURN {items}"
    return f"SELECT {', '.join(names)} FROM {table_name(table, dialect)} LIMIT {SAMPLED_ROWS}"


async def read_profiles(
    table: TableSchema, dialect: Dialect, read: Reader
) -> tuple[dict[str, str], bool]:
    """Each column's profile as the model reads it, and whether the table outgrew the sample."""
    columns = profiled_columns(table)
    sample = await read(sample_query(table, columns, dialect)) if columns else None
    if sample is None or not sample.rows:
        return {}, False
    is_whole = not sample.truncated and len(sample.rows) < SAMPLED_ROWS
    cells = {c: [row[place] for row in sample.rows] for place, c in enumerate(columns)}
    dated = [column for column in columns if _holds_dates(column, cells[column])]
    # The first rows of a long table say nothing of its last day.
    ends = cells if is_whole else await _read_ends(table, dated, dialect, read)

    def describe(column: Column) -> str:
        days = sorted(to_text(cell)[:10] for cell in ends.get(column, ()) if cell is not None)
        span = f"{days[0]} to {days[-1]}" if days and column in dated else ""
        return _profile(table, column, cells[column], dialect, span, is_whole=is_whole)

    profiles = await asyncio.to_thread(lambda: {c.name: describe(c) for c in columns})
    return {name: text for name, text in profiles.items() if text}, not is_whole


async def _read_ends(
    table: TableSchema, columns: Sequence[Column], dialect: Dialect, read: Reader
) -> dict[Column, list[Cell]]:
    prefix = "n." if dialect == "cypher" else ""
    names = [prefix + quoted(column.name, dialect) for column in columns]
    items = ", ".join(f"min({name}), max({name})" for name in names)
    query = (
        f"MATCH {every(table.kind, table.name)} RETURN {items}"
        if dialect == "cypher"
        else f"SELECT {items} FROM {table_name(table, dialect)}"
    )
    with suppress(TimeoutError, ScanRefused):
        async with asyncio.timeout(_RANGE_SECONDS):
            if columns and (result := await read(query)) and result.rows:
                [row] = result.rows
                return {column: list(row[2 * n : 2 * n + 2]) for n, column in enumerate(columns)}
    return {}


def _holds_dates(column: Column, cells: Sequence[Cell]) -> bool:
    is_typed = any(isinstance(cell, date) for cell in cells)
    return is_typed or stored_form(column, cells) == "ISO dates as text"


def stored_form(column: Column, cells: Sequence[Cell]) -> StoredForm | None:
    """How a column keeps dates or amounts, where its type does not tell."""
    filled = [cell for cell in cells if cell not in (None, "")][:_CELLS_FOR_FORM]
    enough = max(1, _MOSTLY * len(filled))
    numbers = [float(to_text(cell)) for cell in filled if is_number(cell)]
    if numbers and _ABOUT_TIME.search(" ".join(words(f"{column.name} {column.type}"))):
        for form, (least, most) in _EPOCHS.items():
            if sum(least < number < most for number in numbers) >= enough:
                return form
    texts = [cell.strip() for cell in filled if isinstance(cell, str)]
    for form, pattern in _TEXT_FORMS.items() if len(texts) >= enough else ():
        if sum(bool(pattern.fullmatch(text)) for text in texts) >= enough:
            # One "1,200" among plain numbers is enough to spoil a sum.
            amounts = _TEXT_FORMS["formatted amounts as text"]
            is_spoiled = form == "numbers as text" and any(
                amounts.fullmatch(text) and not pattern.fullmatch(text) for text in texts
            )
            return "formatted amounts as text" if is_spoiled else form
    return None


def _profile(
    table: TableSchema,
    column: Column,
    cells: Sequence[Cell],
    dialect: Dialect,
    span: str,
    *,
    is_whole: bool,
) -> str:
    filled = [cell for cell in cells if cell is not None]
    if not filled:
        return "[always null]" if is_whole else "[null in the sample]"
    counts = Counter(map(to_text, filled))
    form, structure = stored_form(column, filled), structure_of(filled)
    is_key = (column.name,) in (table.primary_key, *table.unique_keys)
    names = " ".join(words(" ".join(each.name for each in table.columns)))
    is_lookup = is_whole and not (_OF_PEOPLE.search(table.name.lower()) or _PERSONAL.search(names))
    notes, listing = [structure], ""
    if form == "ISO dates as text":
        notes.append("as text" + " with a time" * (len(to_text(filled[0])) > len("2000-01-01")))
    elif form:
        is_number_like = form == "numbers as text" or is_personal(column, filled)
        notes.append(form if is_number_like else f"{form}, like {_shown(filled[0], dialect)}")
    if not (structure or span or column.choices) and _is_category(
        column, filled, counts, is_lookup
    ):
        values = [
            _shown(cell, dialect)
            for cell in sorted({to_text(c): c for c in filled}.values(), key=to_text)
        ]
        listing = f"({', '.join(values if is_whole else [*values, '…'])})"
    elif is_whole and not is_key and len(counts) == len(cells) > 1 and _may_be_key(column):
        notes.append("unique")
    notes.append(span)
    if nulls := len(cells) - len(filled):
        notes.append(f"{min(99, max(1, round(100 * nulls / len(cells))))}% null")
    said = "; ".join(filter(None, notes))
    return f"{listing} [{said}]".strip() if said else listing


def _may_be_key(column: Column) -> bool:
    return bool(re.search(r"(?:id|key|code|no|number)$", column.name, re.IGNORECASE))


def is_personal(column: Column, cells: Sequence[Cell]) -> bool:
    """Such values help no query, so they are not sent with every question."""
    identifies = any(
        isinstance(cell, str) and ("@" in cell or _LONG_NUMBER.search(cell)) for cell in cells
    )
    return identifies or bool(_PERSONAL.search(" ".join(words(column.name))))


def _is_category(
    column: Column, cells: Sequence[Cell], counts: Counter[str], is_lookup: bool
) -> bool:
    if len(counts) > _MOST_VALUES or max(map(len, counts)) > _VALUE_CHARACTERS:
        return False
    repeats = len(counts) <= len(cells) / 2
    if all(type(cell) is int for cell in cells):
        return repeats and len(counts) <= _VALUES_PER_PATH // 2 and not _may_be_key(column)
    is_text = all(isinstance(cell, str) for cell in cells)
    # A short table of names, such as of plans, is a list of categories too. One of people is not.
    return is_text and (repeats or is_lookup) and not is_personal(column, cells)


def _shown(cell: Cell, dialect: Dialect) -> str:
    value = shorten_value(cell, _VALUE_CHARACTERS) if isinstance(cell, str) else cell
    return literal(value, dialect)


def structure_of(cells: Sequence[Cell], most_paths: int = _MOST_PATHS) -> str:
    """A JSON column's paths with their types and common values, or an array's elements."""
    found = json_leaves(cells)
    paths = sorted(found, key=lambda path: (-len(found[path]), path))
    told = [_path_text(path, found[path]) for path in sorted(paths[:most_paths])]
    if list(found) == ["[]"]:
        return f"array of {told[0].removeprefix('[]: ')}"
    return f"JSON {'; '.join(told)}{'; …' * (len(paths) > most_paths)}" if told else ""


def json_leaves(cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    """The values under each path, such as `a.b` or `a[]`."""
    found: dict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        if isinstance(cell, str) and cell[:1] in ("{", "["):
            with suppress(ValueError, RecursionError):
                cell = json.loads(cell)
        for path, value in _leaves(cell, "") if isinstance(cell, dict | list) else ():
            found[path].append(value)
    return found


def _leaves(value: Cell, path: str, depth: int = 0) -> Iterator[tuple[str, Cell]]:
    if isinstance(value, dict) and depth < _JSON_DEPTH:
        for key, inner in value.items():
            yield from _leaves(inner, f"{path}.{key}".lstrip("."), depth + 1)
    elif isinstance(value, list) and depth < _JSON_DEPTH:
        for inner in value:
            yield from _leaves(inner, f"{path}[]", depth + 1)
    elif value is not None:
        yield path, value


def _path_text(path: str, values: Sequence[Cell]) -> str:
    first = values[0]
    names = {str: "text", bool: "boolean", dict: "object", list: "array"}
    text = f"{shorten(path, 2 * _VALUE_CHARACTERS)}: {names.get(type(first), 'number')}"
    counts = Counter(value for value in values if isinstance(value, str))
    is_category = len(counts) <= min(_MOST_VALUES, len(values) / 2)
    if not counts or not is_category or is_personal(Column(path, ""), values):
        return text
    common = [
        repr(shorten_value(v, _VALUE_CHARACTERS)) for v, _ in counts.most_common(_VALUES_PER_PATH)
    ]
    return f"{text} ({', '.join(sorted(common))}{', …' * (len(counts) > _VALUES_PER_PATH)})"
