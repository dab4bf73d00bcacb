"""Keeps a query's meaning when it runs in another zone than the database's own.

A server reads a column without a zone as if it were in the session's zone. Once that is changed,
`created > now() - interval '1 hour'` would be hours off. So where a query compares such a column
with the present, the conversion that the server used to make is written out. A query that does
not is left to read the column as it is stored.

The same conversions stand in for the session zone that SQLite lacks, and for the summer time that
a MySQL without zone tables lacks. All other text stays as it was written.
"""

import re
from collections.abc import Callable, Collection, Iterator
from functools import cached_property, partial
from typing import NamedTuple

from sqlglot import exp

from core.sources.sql.catalog import Catalog, Origin
from core.sources.sql.parser import span_of
from core.sources.sql.timezones.clocks import Clock, Clocks
from core.sources.sql.timezones.times import (
    NO_TIME,
    SQLITE_DATE_FUNCTIONS,
    Time,
    Times,
    converts_zone,
    ignores_zone,
    name_of,
    operands,
)

_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)
# A SQLite query that has one of these minds the zone itself, or counts in seconds since 1970.
_SQLITE_OWN_ZONE = re.compile(r"'(localtime|utc|auto|%s)'|unixepoch", re.IGNORECASE)
_HOURS = re.compile(r"[+-]?[\d.]+ (hour|minute)s?|[+-]\d\d:\d\d", re.IGNORECASE)
_HEADER_CHARACTERS = 255


class _Conversion(NamedTuple):
    start: int
    end: int
    change: Callable[[str], str]


class Translation:
    """One query, which the guard has passed, and the conversions that it needs."""

    def __init__(self, text: str, tree: exp.Expr, catalog: Catalog) -> None:
        self._text, self._tree = text, tree
        self._engine = catalog.engine
        self._has_session_zone = bool(catalog.engine.own_zone_query)
        self._definitions = catalog.definitions
        self._times = Times(tree, catalog)
        self._nodes = [] if self._is_left_alone() else list(tree.walk())

    @cached_property
    def compared(self) -> frozenset[Origin]:
        """The columns without a zone that are compared with now, or with a zoned column."""
        found: set[Origin] = set()
        for node in self._nodes:
            times = self._meeting(node)
            if any(time.follows_session for time in times) and not _is_converted(node):
                found.update(*(time.stored for time in times if not time.follows_session))
        return frozenset(found)

    @cached_property
    def views(self) -> list[str]:
        """The definitions of the views that it names."""
        tables = (self._times.table(node) for node in self._tree.find_all(exp.Table))
        return [text for table in tables if table and (text := self._definitions.get(table.name))]

    @cached_property
    def cut(self) -> frozenset[Origin]:
        """Those of them that are also cut into days, or compared with a day."""
        uses = (self._times.of(node).stored for node, _, end in self._uses() if end == "local")
        return self.compared & frozenset().union(*uses)

    def text(self, clocks: Clocks, dates: Collection[Origin]) -> str:
        """`dates` are the columns that hold whole days, which are the same in every zone."""
        edits: list[_Conversion] = []
        for node, start, end in self._uses():
            if clocks.differ(start, end) and self._is_converted_to(end, node, dates):
                edits += self._conversion(node, start, end, clocks)
        for node in self._nodes:
            for part, change in clocks.rewrites(node, self._times):
                edits += _changed(part, change)
        edits += self._headers(edits)
        # Of two edits of the same text, the later one goes around the earlier.
        edits.reverse()
        outer_first = sorted(edits, key=lambda edit: (edit.start, -edit.end))
        return _edited(self._text, 0, len(self._text), outer_first)

    def _is_left_alone(self) -> bool:
        if self._has_session_zone:
            return False
        cuts = (
            call
            for call in self._tree.find_all(exp.Anonymous)
            if name_of(call) in SQLITE_DATE_FUNCTIONS and self._times.of(call).is_cut
        )
        shifts = any(_HOURS.fullmatch(e.name) for call in cuts for e in call.find_all(exp.Literal))
        return shifts or bool(_SQLITE_OWN_ZONE.search(self._text))

    def _meeting(self, node: exp.Expr) -> list[Time]:
        """The times that a node brings together, with any that it implies."""
        times = [self._times.of(operand) for operand in operands(node)]
        if name_of(node) == "age" and len(times) == 1:
            times.append(Time(present=True, is_cut=True))
        is_cast = isinstance(node, exp.Cast) and node.to.this == exp.DType.TIMESTAMPTZ
        if is_cast or name_of(node) in ("unix_timestamp", "to_unixtime"):
            times.append(Time(zoned=True))
        return times

    def _uses(self) -> Iterator[tuple[exp.Expr, Clock, Clock]]:
        """Each moment that is put to use, with the clock that it is on and the one it needs."""
        for node in self._nodes:
            if ignores_zone(node) or _is_converted(node):
                continue
            times, result = self._meeting(node), self._times.of(node)
            is_compared = isinstance(node, exp.Predicate) and NO_TIME in times
            needs: Clock = "session"
            if result.is_cut or is_compared or any(time.is_cut for time in times):
                needs = "local"
            elif not any(time.follows_session for time in times):
                continue
            for operand, time in zip(operands(node), times, strict=False):
                if time.clock:
                    yield operand, time.clock, needs

    def _is_converted_to(self, end: Clock, node: exp.Expr, dates: Collection[Origin]) -> bool:
        time, moments = self._times.of(node), self.compared.difference(dates)
        if time.clock == "stored":
            return end == "session" or bool(time.stored & moments)
        if time.zoned or time.stored:
            return True
        # The present alone is on the local clock already, if there is a session zone.
        assert node.parent is not None, "it is an operand"
        is_cut = self._times.of(node.parent).is_cut
        meets_local = any(other.stored & moments for other in self._meeting(node.parent))
        return not self._has_session_zone and (is_cut or meets_local)

    def _conversion(
        self, node: exp.Expr, start: Clock, end: Clock, clocks: Clocks
    ) -> list[_Conversion]:
        parent = node.parent
        # Converting the other side instead leaves the column's index of use.
        if isinstance(parent, _COMPARISONS) and self._has_session_zone:
            others = [other for other in operands(parent) if other is not node]
            is_subject = node is parent.this or len(others) == 1
            if is_subject and all(map(self._is_bound, others)):
                back = partial(clocks.convert, end, start)
                return [edit for other in others for edit in _changed(other, back)]
        if span_of(node):
            return _changed(node, partial(clocks.convert, start, end))
        parts = (part for part in operands(node) if self._times.of(part).clock)
        return [edit for part in parts for edit in self._conversion(part, start, end, clocks)]

    def _is_bound(self, node: exp.Expr) -> bool:
        """Whether it is one value that needs no conversion of its own."""
        time = self._times.of(node)
        is_plain = not (time.stored or time.zoned or node.find(exp.Any, exp.All))
        return is_plain and span_of(node) is not None

    def _headers(self, edits: list[_Conversion]) -> list[_Conversion]:
        """Where a column is named after its text, one that changes gets its old name."""
        named: list[_Conversion] = []
        for select in self._tree.find_all(exp.Select) if self._engine.headers_are_text else ():
            for item in select.selects:
                start, end = span_of(item) or (0, 0)
                if not item.alias and any(start <= e.start and e.end <= end for e in edits):
                    name = self._engine.identifier(self._text[start:end][:_HEADER_CHARACTERS])
                    named += _changed(item, partial("{1} AS {0}".format, name))
        return named


def _is_converted(node: exp.Expr) -> bool:
    """Whether the query itself takes this value to another zone."""
    return converts_zone(node) or any(map(converts_zone, _enclosing(node)))


def _enclosing(node: exp.Expr) -> Iterator[exp.Expr]:
    while node.parent and not isinstance(node, exp.Predicate | exp.Select):
        node = node.parent
        yield node


def _changed(node: exp.Expr, change: Callable[[str], str]) -> list[_Conversion]:
    span = span_of(node)
    return [_Conversion(*span, change)] if span else []


def _edited(text: str, start: int, end: int, edits: list[_Conversion]) -> str:
    """A part of the text, with the edits that lie in it. It takes them off the list."""
    pieces = []
    while edits and edits[0].start < end:
        edit = edits.pop(0)
        inner = _edited(text, edit.start, edit.end, edits)
        pieces += [text[start : edit.start], edit.change(inner)]
        start = edit.end
    return "".join([*pieces, text[start:end]])
