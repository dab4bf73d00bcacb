"""Decides what a column of text holds, and gives the SQL that converts it.

A *reading* is one way to take the text, such as "a number with a decimal comma". The reading that
fits the most values wins. Two that fit equally, and give different values, leave the column open.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Literal

from duckdb import DuckDBPyConnection

from core.tables.database import row_of
from core.tables.header import MISSING
from core.tables.sheets import TYPED

Kind = Literal["text", "number", "percentage", "date", "flag"]
Style = Literal["", "point", "comma", "day-first", "month-first"]

_SAMPLED = 1_000
_EXACT_DIGITS, _EXACT_PLACES = 38, 9
_ISO_CODES = "USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|CZK|INR|CNY|BRL"
_CURRENCY = rf"(?:[A-Z]{{0,2}}\p{{Sc}}|{_ISO_CODES}|kr|zł|円|元)"
_SPACE, _MINUS = r"[ \x{a0}\x{202f}]", "[-−–▲△]"
# Postcodes, phone numbers and account numbers: as a number, each would lose a part.
_CODE = r"0\d+|\+\d{8,}|\d{16,}"
_NAMES_CODE = re.compile(
    r"(?:^|[\W_])(?:id|code|number|no|nr|ref|sku|zip|phone)\W*$", re.IGNORECASE
)
_NAMES_VERSION = re.compile(r"\bversion\b", re.IGNORECASE)
_WITH_OFFSET = r"^\d{4}-\d\d-\d\d[ T].*(?:Z|UTC|[-+]\d\d(?::?\d\d)?)$"
_SHORT_YEAR = r"^\d\d?[-/.]\w+[-/.]\d\d(?:$| )"
_YEARS_AHEAD = 20
_NARROW = "0123456789,.-/%"
_WIDE = "".join(chr(ord(sign) + 0xFEE0) for sign in _NARROW)
_TIME = r"[ T,]+(\d\d?:\d\d.*)$"
_NAMED_MONTHS = [
    order.format(m=month, y=year)
    for year in ("%y", "%Y")
    for month in ("%b", "%B")
    for order in ("%d-{m}-{y}", "{m}-%d-{y}")
] + ["%b-%Y", "%B-%Y"]
_TIMES = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%I:%M%p"]


@dataclass(frozen=True)
class Reading:
    """`sql` has `{x}` for the text, and is NULL where the text does not fit."""

    kind: Kind
    style: Style
    sql: str

    def of(self, column: str) -> str:
        return self.sql.replace("{x}", column)


def _number(kind: Kind, style: Style) -> Reading:
    """Gives the number as plain text, so that its digits can be counted."""
    point, group = (r"\.", ",") if style == "point" else (",", r"\.")
    indian = rf"[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{group}''’]|{_SPACE})\d{{3}})+|{indian}"
    digits = rf"(?:(?:{grouped}|\d+)(?:{point}\d+)?|{point}\d+)"
    unit = "%" if kind == "percentage" else f"{_CURRENCY}?"
    sign = rf"(?:[(+]|{_MINUS})?{_SPACE}*"
    whole = rf"{sign}{_CURRENCY}?{_SPACE}*{sign}{digits}{_SPACE}*\)?{_SPACE}*{unit}{_SPACE}*[-)]?"
    plain = rf"replace(regexp_replace({{x}}, '[^\d{point}]', '', 'g'), ',', '.')"
    value = rf"CASE WHEN regexp_matches({{x}}, '\(|{_MINUS}') THEN '-' ELSE '' END || {plain}"
    simple = rf"-?\d+(?:{point}\d+)?(?:[eE][-+]\d+)?"
    quick = f"WHEN regexp_full_match({{x}}, '{simple}') THEN replace({{x}}, ',', '.') "
    quick += f"WHEN starts_with({{x}}, '{TYPED}') THEN split_part(substr({{x}}, 2), ' ', 1)"
    first = quick if kind == "number" else "WHEN {x} = '0' THEN '0'"
    return Reading(
        kind, style, f"CASE {first} WHEN regexp_full_match({{x}}, '{whole}') THEN {value} END"
    )


def _date(style: Style) -> Reading:
    order = "%d-%m" if style == "day-first" else "%m-%d"
    day = f"regexp_replace({{x}}, '{_TIME}', '')"
    day = rf"regexp_replace({day}, '^(?i:mon|tue|wed|thu|fri|sat|sun)\w*,? |日$', '')"
    day = rf"regexp_replace({day}, '(\d)(?:st|nd|rd|th)\b', '\1')"
    day = f"regexp_replace(regexp_replace({day}, '(?i)(sep)t\\b', '\\1'), '[./ ,年月-]+', '-', 'g')"
    formats = [f"{order}-%y", f"{order}-%Y", "%Y-%m-%d", *_NAMED_MONTHS]
    time = f"coalesce(nullif(regexp_extract({{x}}, '{_TIME}', 1), ''), '0:00')"
    moment = (
        f"CAST(try_strptime({day}, {formats}) AS DATE) + CAST(try_strptime({time}, {_TIMES}) AS "
        f"TIME)"
    )
    # No country writes the month first with points, and 1.2.10 is a version.
    unfit = r"\d+\.\d+\.\d+.*" if style == "month-first" else r"(?:\d\.\d+|\d+\.\d)\.\d\d?"
    year_first = r"\d{4}\D.*"
    is_fit = f"regexp_full_match({{x}}, '{year_first}') OR NOT regexp_full_match({{x}}, '{unfit}')"
    sql = (
        r"CASE WHEN regexp_matches({x}, '^\d{4}-\d\d-\d\d(?:$|[ T]\d\d:\d\d[\d:.]*$)') "
        "THEN TRY_CAST({x} AS TIMESTAMP) "
        f"WHEN regexp_matches({{x}}, '{_WITH_OFFSET}') "
        "THEN CAST(TRY_CAST({x} AS TIMESTAMPTZ) AS TIMESTAMP) "
        rf"WHEN regexp_matches({{x}}, '\d') AND ({is_fit}) "
        f"THEN list_filter([{moment}], lambda t: year(t) BETWEEN 1000 AND 9999)[1] END"
    )
    return Reading("date", style, sql)


_WHOLE = Reading(
    "number", "", r"CASE WHEN regexp_full_match({x}, '-?(?:0|[1-9]\d{0,14})') THEN {x} END"
)
_READINGS = [
    *(_number(kind, style) for kind in ("number", "percentage") for style in ("point", "comma")),
    _date("day-first"),
    _date("month-first"),
    Reading("flag", "", "CASE lower({x}) WHEN 'true' THEN true WHEN 'false' THEN false END"),
]


@dataclass
class TextColumn:
    """A column of the table `raw`, with the readings that fit it best."""

    raw: str
    name: str
    readings: list[Reading] = field(default_factory=list)
    """None for text. Two if it is open which one holds."""
    evidence: Style = ""
    """The style that its values prove."""
    example: str = ""
    """A value that the two readings take differently."""
    values: int = 0
    odd: int = 0
    """The values that the reading does not fit."""

    @property
    def kind(self) -> Kind:
        return self.readings[0].kind if self.readings else "text"

    @property
    def is_missing(self) -> str:
        """In a column of text, NA is a country and a dash may mean something."""
        return is_mark(self.raw, MISSING if self.readings else "n/a|#n/a|null")

    @property
    def read(self) -> str:
        if self.readings:
            return self.readings[0].of(self.raw)
        return f"CASE WHEN NOT {self.is_missing} THEN ltrim({self.raw}, '{TYPED}') END"

    @property
    def odd_text(self) -> str:
        is_odd = f"({self.read}) IS NULL AND NOT {self.is_missing}"
        return f"CASE WHEN {is_odd} THEN ltrim({self.raw}, '{TYPED}') END"

    @property
    def has_short_year(self) -> str:
        return f"regexp_matches({self.raw}, '{_SHORT_YEAR}')"

    @property
    def currency(self) -> str:
        return f"nullif(regexp_extract({self.raw}, '{_CURRENCY}'), '')"


def is_mark(column: str, marks: str = MISSING) -> str:
    return f"(length({column}) < 5 AND regexp_full_match(lower({column}), '{marks}'))"


def examine(database: DuckDBPyConnection, raw: str, name: str) -> TextColumn:
    """A sample says which readings are worth trying on every row."""
    column = TextColumn(raw, name)
    known = f"SELECT {raw} AS x FROM raw WHERE NOT {is_mark(raw)}"
    sample = [text for (text,) in database.execute(f"{known} LIMIT {_SAMPLED}").fetchall()]
    if 2 * sum(bool(re.search(r"\d|^(?i:true|false)$", text)) for text in sample) <= len(sample):
        column.values = row_of(database, f"SELECT count({raw}) FROM raw")[0]
        return column
    if any(map(re.compile(f"[{_WIDE}]").search, sample)):
        is_wide = f"regexp_full_match({raw}, '[{_WIDE}円年月日]+')"
        database.execute(
            f"UPDATE raw SET {raw} = translate({raw}, '{_WIDE}', '{_NARROW}') WHERE {is_wide}"
        )
    # Plain whole numbers are common, and need none of the long patterns.
    if all(text.isdigit() for text in sample):
        values, whole = row_of(database, f"SELECT count(x), count({_WHOLE.of('x')}) FROM ({known})")
        if values == whole:
            return replace(column, readings=[_WHOLE], values=values)
    each = ", ".join(f"count({reading.of('x')})" for reading in _READINGS)
    counts = row_of(database, f"SELECT {each} FROM ({known} LIMIT {_SAMPLED})")
    kind = _READINGS[counts.index(max(counts))].kind
    tried = [reading for reading in _READINGS if reading.kind == kind]
    one, other = (reading.of("x") for reading in (tried[0], tried[-1]))
    differ = (
        "a <> b" if tried[0].kind in ("date", "flag") else "CAST(a AS DOUBLE) <> CAST(b AS DOUBLE)"
    )
    column.values, first, second, example, has_code = row_of(
        database,
        f"SELECT coalesce(sum(n), 0), sum(n) FILTER (a IS NOT NULL), sum(n) FILTER (b IS NOT "
        f"NULL), "
        f"min(x) FILTER (CASE WHEN a <> b THEN {differ} END), bool_or(regexp_full_match(x, "
        f"'{_CODE}')) "
        f"FROM (SELECT x, n, {one} AS a, {other} AS b FROM (SELECT x, count(*) AS n FROM "
        f"({known}) GROUP BY x))",
    )
    first, second = first or 0, second or 0
    odd = column.values - max(first, second)
    if (
        2 * odd >= column.values
        or _NAMES_VERSION.search(name)
        or (tried[0].kind == "number" and (has_code or (odd and _NAMES_CODE.search(name))))
    ):
        return column
    best = tried[0] if first >= second else tried[-1]
    is_open = first == second and example is not None
    column.readings, column.example, column.odd = tried if is_open else [best], example or "", odd
    column.evidence = best.style if first != second else ""
    return column


def settle(
    columns: Sequence[TextColumn], given: Sequence[str], usual: Style
) -> Iterator[TextColumn]:
    """Decides the open columns by what was given, or the others prove. Yields those left open."""
    proved = {column.evidence for column in columns}
    for column in (each for each in columns if len(each.readings) > 1):
        for styles in (given, proved, [usual]):
            if len(fitting := [r for r in column.readings if r.style in styles]) == 1:
                column.readings = fitting
                break
        else:
            yield column


def converted(database: DuckDBPyConnection, column: TextColumn) -> str:
    """The SQL for the column in the narrowest type that loses nothing."""
    value = column.read
    if column.kind == "date":
        has_time, has_offset = row_of(
            database,
            f"SELECT bool_or(CAST(v AS DATE) <> v), bool_or(regexp_matches(x, '{_WITH_OFFSET}')) "
            f"FROM (SELECT {value} AS v, {column.raw} AS x FROM (SELECT DISTINCT {column.raw} "
            "FROM raw))",
        )
        if has_offset and has_time:
            return f"CAST({value} AS TIMESTAMPTZ)"
        # With two digits, a birthday in 48 would lie in the future.
        is_ahead = f"{column.has_short_year} AND year({value}) > {date.today().year + _YEARS_AHEAD}"
        value = f"CASE WHEN {is_ahead} THEN {value} - INTERVAL 100 YEAR ELSE {value} END"
        return value if has_time else f"CAST({value} AS DATE)"
    if column.kind not in ("number", "percentage"):
        return value
    digits, places, has_exponent = row_of(
        database,
        "SELECT max(length(split_part(v, '.', 1))), max(length(split_part(v, '.', 2))), "
        f"bool_or(contains(lower(v), 'e')) FROM (SELECT {value} AS v FROM raw)",
    )
    if has_exponent or places > _EXACT_PLACES or digits + places > _EXACT_DIGITS - 4:
        value = f"CAST({value} AS DOUBLE)"
    elif places or digits > 18 or column.kind == "percentage":
        value = (
            f"CAST({value} AS DECIMAL({18 if digits + places <= 15 else _EXACT_DIGITS}, {places}))"
        )
    else:
        value = f"CAST({value} AS BIGINT)"
    return f"{value} * 0.01" if column.kind == "percentage" else value
