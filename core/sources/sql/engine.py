"""What a SQL engine is to the rest of the product. `engines/` has one folder for each."""

import re
import string
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any, Literal

from sqlalchemy import URL

from core.types.schema import Dialect, TableSchema

_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# The servers take every character outside ASCII for a letter. Wide spaces are left out here
# because the lexer turns them into plain ones.
WIDE_LETTER = r"[^\x00-\x9f\s]"
PLAIN_STRING = r"'(?:[^']|'')*+'"
ESCAPE_STRING = r"[eE]'(?:[^'\\]|\\.|'')*+'"
DOUBLE_QUOTED = r'"(?:[^"]|"")*+"'
BACKTICKED = r"`(?:[^`]|``)*+`"
DATE_PARTS = {"year": "%Y", "month": "%m", "day": "%d", "hour": "%H", "minute": "%M"}
"""With the code that strftime has for each."""
_DATE_TRUNC = {
    unit: f"DATE_TRUNC('{unit}', {{0}})"
    for unit in ("hour", "day", "week", "month", "quarter", "year")
}
_INTERVALS = {unit: f"({{0}} - INTERVAL '{{1}}' {unit.upper()})" for unit in ("day", "month")}


@dataclass(frozen=True, kw_only=True)
class Regexes:
    """How a dialect uses regular expressions. Each field is a format string."""

    matches: str
    replaced: str
    """It keeps the first group of each match, and puts `mask` after it."""
    hints: str = ""
    """A quicker `matches`, if there is one for patterns that do not look ahead."""
    character: str = r"\u{:04x}"


@dataclass(frozen=True, kw_only=True)
class Habits:
    """What an engine does where the standard would fail, for the checks to look out for."""

    stores_any_value: bool = False
    """A column holds what it is given, whatever its declared type, and dates are text."""
    text_arithmetic: tuple[str, str] | None = None
    """If it reads text as a number: what joins text instead of +, and what subtracts dates."""
    compares_words_as_zero: bool = False
    shows_ungrouped_columns: bool = False
    """Beside a total, from any one row."""
    shows_extreme_row: bool = False
    """Beside a lone MIN or MAX, from the row that holds it."""
    orders_by_headers: bool = True
    """ORDER BY takes a name that two tables share, if the result has one such column."""
    minds_table_case: bool = False
    user_is_account: bool = False
    """A bare `user` is the account's name, even where a table or column is called so."""
    date_formats: Mapping[str, str] = field(default_factory=dict)
    """Its own form of strftime or date_format, with `{pattern}` as %Y or `{picture}` as YYYY."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Engine:
    """One kind of SQL database, as data. docs/extending.md works through adding one.

    Its folder under `engines/` is named like it, and also holds:

    - `runner.py`, whose `open_runner(url, limits, failures)` gives a `SqlRunner`;
    - `catalog.py`, with `read_catalog(fetch)` and `read_account(fetch)`;
    - `clocks.py`, whose `CLOCKS` converts between time zones, and `timezone.txt` for the model;
    - `functions.txt`, the functions that a query may call, and `reserved.txt`.

    The runner must pin any session setting that would change the lexical rules given here.
    """

    name: Dialect
    """sqlglot's name for the dialect."""
    title: str
    """What people, and the model, call it."""
    schemes: tuple[str, ...]
    """What its URLs start with."""
    location: Literal["server", "database", "file"] = "server"
    """What a URL must name."""
    definitions_query: str
    """Gives each table's name and definition, to notice a change. `{among}` limits the names."""
    sizes_query: str = ""
    """Gives each table's name and the server's estimate of its rows."""
    large_rows: int | None = None
    """Where scans are costly: a probe reads only the first rows of a table with more than this.

    Its `catalog.py` then has `read_size(fetch, table)`, in place of `sizes_query`.
    """
    bounded_count: str = "SELECT COUNT(*) FROM (SELECT 1 AS one FROM {table} LIMIT {most}) AS n"
    """Counts up to `{most}` rows. It may read `{column}`."""
    counts_cheaply: bool = False
    """Whether COUNT(*) of a whole table needs no scan of its rows."""
    zoneless_types: str = r"datetime|timestamp(?!.*with time zone)"
    """The start of each type, in lower case, of a moment without a zone."""
    own_zone_query: str = ""
    """Gives the session's time zone. Without one, that is UTC."""
    regexes: Regexes
    as_text: Mapping[str, str] = field(default_factory=dict)
    """By the start of a type: `{value}` as text, where `regexes` would not take it as it is."""
    masked_casts: Mapping[str, str] = field(default_factory=dict)
    """By the start of a type: the masked text `{value}`, as the `{type}` that it had."""
    restoring_casts: Mapping[str, str] = field(default_factory=dict)
    """By the start of a type: what makes a CASE, `{value}`, compare as its column did."""
    empty_array: str = "'{}'"
    barrier: str
    """Ends a subquery so that the server applies none of the outer query's conditions inside it.

    Otherwise a condition could fail on a row that a row rule hides, and quote it in its error.
    """
    period_starts: Mapping[str, str] = field(default_factory=lambda: _DATE_TRUNC)
    """For an hour, day, week, month, quarter and year: the start of the one that holds `{0}`."""
    earlier: Mapping[str, str] = field(default_factory=lambda: _INTERVALS)
    """For a day and a month: the date that lies `{1}` of them before `{0}`."""
    typed_literal: str = "{kind} '{text}'"
    """A DATE or a TIMESTAMP."""
    json_text: str
    """The text under some keys of `{column}`, given as `{path}`, a.b, and as `{keys}`, a,b."""
    lacks: tuple[str, ...] = ()
    """Standard SQL that it does not have, as MetricFlow writes it."""
    equivalents: Mapping[tuple[str, int], str] = field(default_factory=dict)
    """Exact translations of other dialects' functions, by name and number of arguments.

    `_0` and `_1` stand for the arguments. CONCAT, LEN and RANDOM are left out, because their
    meaning differs between the dialects that have them.
    """
    habits: Habits = Habits()
    headers_are_text: bool = False
    """Whether a result's column without an alias is named after its expression."""
    backslash_escapes: bool = False
    quote: str
    string: str
    quoted_name: str
    line_comment: str
    symbols: str
    placeholder: str
    """How the driver marks a parameter; a format with `name` and `number`."""
    percent: str = "%"
    """How the driver wants a percent sign written beside parameters."""
    harmful_functions: str
    system_tables: str = "(?!)"
    """The catalogs that answer to a name with no schema in front."""
    system_columns: str = "(?!)"
    """Columns that no catalog lists, and that tell of the files behind a table."""
    builtin_namespace: str = ""
    """The schema that may be written before a built-in function."""
    refused_syntax: Mapping[str, str] = field(default_factory=dict)
    """What the guard cannot check, each with what to say.

    A key is a pattern for the start of two tokens in lower case, with a space between them.
    """
    dummy_table: str | None = None
    padding_functions: tuple[tuple[str, int], ...] = ()
    """With the place of their count, where a search in long text outlasts deadline and cancel."""
    nested_comments: bool = False
    executable_comments: bool = False
    leading_digits: bool = False
    quotes_keep_case: bool = False
    name_bytes: int | None = None
    """The length to which the server silently cuts a name."""
    strings_as_names: bool = False
    in_takes_table: bool = False
    always_recursive: bool = False
    loose_cte_scope: bool = False
    """Whether versions and settings disagree on when a WITH name hides a table."""
    loose_names: bool = False
    """Whether a query can reach columns and parts of values in more ways than the guard follows.

    Hidden columns and secrets in JSON are then taken out of every table that it names.
    """
    lateral_subqueries: bool = False
    """Whether a subquery in FROM sees the tables before it, even without LATERAL."""
    struct_fields: bool = False
    """Whether `a.b` can be a field of the column `a`."""
    arrow_lambdas: bool = False
    """Whether `a -> b` is a function. Otherwise it reads JSON."""
    views_keep_bare_names: bool = False
    """Whether a view's text may name a table of any schema without that schema."""
    groups_by_key: bool = False
    """Whether grouping by a primary key covers a table's columns, but not a subquery's."""
    row_ids: frozenset[str] = frozenset()

    def key(self, name: str, quoted: bool = True) -> str:
        """The form in which two names are equal if the server takes them for the same."""
        if not (quoted and self.quotes_keep_case):
            name = name.lower() if name.isascii() else name.translate(_ASCII_LOWER)
        if self.name_bytes:
            name = name.encode()[: self.name_bytes].decode(errors="ignore")
        return name

    def identifier(self, name: str) -> str:
        """In quotes only if it would be misread without them."""
        if (
            _PLAIN_NAME.fullmatch(name)
            and name.lower() not in self.reserved
            and self.key(name, quoted=False) == self.key(name)
        ):
            return name
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def table_name(self, table: TableSchema) -> str:
        return ".".join(map(self.identifier, filter(None, (table.namespace, table.bare_name))))

    def literal(self, text: str) -> str:
        """A string, for the session modes that the runners pin."""
        escaped = text.replace("\\", "\\\\") if self.backslash_escapes else text
        return "'" + escaped.replace("'", "''") + "'"

    def is_harmful(self, function: str) -> bool:
        return bool(re.fullmatch(self.harmful_functions, function, re.IGNORECASE))

    def is_system_table(self, table: str) -> bool:
        return bool(re.fullmatch(self.system_tables, table, re.IGNORECASE))

    @cached_property
    def functions(self) -> frozenset[str]:
        return read_words("words/functions") | read_words(f"engines/{self.name}/functions")

    @cached_property
    def reserved(self) -> frozenset[str]:
        return read_words(f"engines/{self.name}/reserved")

    @property
    def folder(self) -> Traversable:
        return files(__package__) / "engines" / self.name

    def timezone_rule(self, zone: str, own: str) -> str:
        """What the model is told where days are cut in `zone`."""
        text = (self.folder / "timezone.txt").read_text(encoding="utf-8")
        return string.Template(text).substitute(zone=zone, own=own).strip()

    def module(self, name: Literal["catalog", "clocks", "runner"]) -> Any:
        """Imported on first use: each driver is slow to load, and most teams use only one."""
        return import_module(f"{__package__}.engines.{self.name}.{name}")


def read_words(name: str) -> frozenset[str]:
    text = files(__package__).joinpath(f"{name}.txt").read_text(encoding="utf-8")
    return frozenset(re.sub("#.*", "", text).split())


@dataclass(frozen=True)
class Address:
    """Where a SQL source is, and which engine it is."""

    engine: Engine
    url: URL
