"""Works out which expressions of a query are times, and on which clock they are read."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from core.sources.sql.catalog import Catalog, Origin
from core.types.schema import TableSchema


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NOW = _words(
    "now current_timestamp currenttimestamp localtimestamp localtime sysdate "
    "transaction_timestamp statement_timestamp clock_timestamp get_current_timestamp "
    "current_localtimestamp"
)
_TODAY = _words("today current_date currentdate curdate current_time currenttime curtime")
_UTC_NOW = _words("utc_timestamp utctimestamp")
_DAYS = _words("today yesterday tomorrow")
_FROM_EPOCH = _words("to_timestamp from_unixtime")
# These give one of their arguments back, perhaps moved by an interval.
_CARRYING = _words(
    "paren alias subquery window filter case if iif add sub max min coalesce ifnull nvl nullif "
    "greatest least lag lead first_value last_value nth_value any_value generate_series "
    "date_add date_sub adddate subdate addtime subtime timestampadd julianday"
)
_ELAPSED = _words("timestampdiff timediff unix_timestamp to_unixtime")
_CONVERTING = _words("attimezone timezone convert_tz at_timezone with_timezone")
_COUNTING = _words("count is epoch epoch_ms")
SQLITE_DATE_FUNCTIONS = _words("date time datetime julianday strftime")
_WITHOUT_ZONE = (exp.DType.TIMESTAMP, exp.DType.TIMESTAMPNTZ, exp.DType.DATETIME)


@dataclass(frozen=True)
class Time:
    """What an expression's value is made from. Nothing is set for a value that is no time."""

    stored: frozenset[Origin] = frozenset()
    """Columns without a zone."""
    zoned: bool = False
    """A column with a zone."""
    present: bool = False
    is_cut: bool = False
    """It is a day, a month or the like, and no longer a moment."""

    @property
    def follows_session(self) -> bool:
        return self.zoned or self.present

    @property
    def clock(self) -> Literal["stored", "session"] | None:
        """The clock on which a moment is read. None for anything else."""
        if self.is_cut:
            return None
        return "session" if self.follows_session else "stored" if self.stored else None


NO_TIME = Time()


def name_of(node: exp.Expr) -> str:
    """A function's name, or the kind of any other node, in lower case."""
    return node.name.lower() if isinstance(node, exp.Anonymous) else node.key


def converts_zone(node: exp.Expr) -> bool:
    is_truncated_in_zone = name_of(node) == "date_trunc" and len(node.expressions) > 2
    return name_of(node) in _CONVERTING or is_truncated_in_zone


def _is_present_in_utc(node: exp.Expr) -> bool:
    parts = {
        part.name.lower() if part.is_string else name_of(part) for part in node.iter_expressions()
    }
    return "utc" in parts and not parts.isdisjoint(_NOW)


def ignores_zone(node: exp.Expr) -> bool:
    """Whether its value is the same on any clock."""
    is_epoch = isinstance(node, exp.Extract) and node.name.lower() == "epoch"
    return is_epoch or name_of(node) in _COUNTING


def operands(node: exp.Expr) -> list[exp.Expr]:
    """The values that a node takes in. A condition is none, and a clause has none."""
    match node:
        case exp.Case():
            branches: list[exp.Expr] = [branch.args["true"] for branch in node.args["ifs"]]
            return [*branches, *filter(None, [node.args.get("default")])]
        case exp.If():
            branches = list(filter(None, [node.args.get("true"), node.args.get("false")]))
            return [] if isinstance(node.parent, exp.Case) else branches
        case exp.Window() | exp.Filter() | exp.Alias() | exp.Cast():
            return [node.this]
        case exp.Connector() | exp.Not() | exp.Column():
            return []
    is_value = isinstance(node, exp.Condition | exp.Binary | exp.AtTimeZone)
    return list(node.iter_expressions()) if is_value else []


class Times:
    """The `Time` of each expression in one query."""

    def __init__(self, tree: exp.Expr, catalog: Catalog) -> None:
        self._catalog = catalog
        self._is_sqlite = catalog.schema.dialect == "sqlite"
        self._scopes = {id(scope.expression): scope for scope in traverse_scope(tree)}
        self._known: dict[int, Time] = {}

    def of(self, node: exp.Expr) -> Time:
        if id(node) not in self._known:
            # A recursive query, or an alias named like its column, comes back to this node.
            self._known[id(node)] = NO_TIME
            self._known[id(node)] = self._work_out(node)
        return self._known[id(node)]

    def _work_out(self, node: exp.Expr) -> Time:
        if isinstance(node, exp.Column):
            return self._column(node)
        if isinstance(node, exp.Subquery):
            return _combined(map(self.of, node.selects[:1]))
        if source := self._source_of_time(node):
            return source
        if isinstance(node, exp.Predicate) or converts_zone(node) or ignores_zone(node):
            return NO_TIME
        times = [self.of(operand) for operand in operands(node)]
        is_difference = isinstance(node, exp.Sub) and NO_TIME not in times
        if is_difference or name_of(node) in _ELAPSED or name_of(node) == "age":
            return NO_TIME
        return _combined(times, cut=not self._carries(node))

    def _source_of_time(self, node: exp.Expr) -> Time | None:
        name = name_of(node)
        if name in _NOW or name in _TODAY:
            return Time(present=True, is_cut=name in _TODAY)
        if name in _UTC_NOW or (converts_zone(node) and _is_present_in_utc(node)):
            # A query compares this with columns as the database's own zone shows them.
            return Time(frozenset({("", name)}))
        if (
            isinstance(node, exp.Literal)
            and node.name in _DAYS
            and self._catalog.engine.name == "postgres"
        ):
            return Time(present=True, is_cut=True)
        if name in _FROM_EPOCH and len(node.expressions) == 1:
            return Time(zoned=True)
        if isinstance(node, exp.Literal) and node.name.lower() == "now" and node.parent:
            is_read = isinstance(node.parent, exp.Cast) or self._is_sqlite_date(node.parent)
            return Time(present=True) if is_read else None
        if self._is_sqlite_date(node) and not node.expressions:
            return Time(present=True, is_cut=name in ("date", "time"))
        is_parsed = name == "str_to_date" or (
            isinstance(node, exp.Cast) and node.to.this in _WITHOUT_ZONE
        )
        if is_parsed and node.find(exp.Column) and self.of(operands(node)[0]) == NO_TIME:
            # A time that is kept as text. It has no table.
            return Time(frozenset({("", node.sql())}))
        return None

    def _is_sqlite_date(self, node: exp.Expr) -> bool:
        return self._is_sqlite and name_of(node) in SQLITE_DATE_FUNCTIONS

    def _carries(self, node: exp.Expr) -> bool:
        """Whether a moment that goes into it comes out as one."""
        if self._is_sqlite_date(node):
            texts = [literal.name for literal in node.expressions if literal.is_string]
            if any(text.lower().startswith(("start of", "weekday")) for text in texts):
                return False
            has_all = any("%Y" in text and "%M" in text for text in texts)
            return has_all or name_of(node) in ("datetime", "julianday")
        if isinstance(node, exp.Cast):
            return node.to.this in _WITHOUT_ZONE
        return isinstance(node, exp.Dot) or name_of(node) in _CARRYING

    def _column(self, column: exp.Column) -> Time:
        name, qualifier = column.name.lower(), column.table.lower()
        node: exp.Expr | None = column
        while node := node and node.parent:
            if scope := self._scopes.get(id(node)):
                found = [*self._offered(scope, qualifier, name)]
                if not (found or qualifier) and isinstance(node, exp.Select):
                    found = [self.of(e) for e in node.selects if e.alias.lower() == name]
                if found:
                    return found[0]
        return NO_TIME

    def _offered(self, scope: Scope, qualifier: str, name: str) -> Iterator[Time]:
        return (time for offered, time in self._inputs(scope, qualifier) if offered == name)

    def _inputs(self, scope: Scope, qualifier: str) -> Iterator[tuple[str, Time]]:
        """The columns of what a query selects from."""
        for alias, node in scope.references:
            if qualifier not in ("", alias.lower()):
                continue
            source = scope.sources.get(alias, node)
            renamed = node.alias_column_names
            if isinstance(source, Scope):
                columns, renamed = self._outputs(source), renamed or source.outer_columns
            elif isinstance(source.this, exp.Func):
                columns = [(alias.lower(), self.of(source.this))]
            else:
                columns = self._of_table(source)
            for place, (name, time) in enumerate(columns):
                yield renamed[place].lower() if place < len(renamed) else name, time

    def _outputs(self, scope: Scope) -> list[tuple[str, Time]]:
        query = scope.expression
        while isinstance(query, exp.SetOperation | exp.Subquery | exp.Lateral):
            query = query.this
        if not isinstance(query, exp.Select) or id(query) not in self._scopes:
            return []
        columns: list[tuple[str, Time]] = []
        for item in query.selects:
            if isinstance(item, exp.Star | exp.Column) and item.is_star:
                columns += self._inputs(self._scopes[id(query)], item.text("table").lower())
            else:
                columns.append((item.alias_or_name.lower(), self.of(item)))
        return columns

    def table(self, node: exp.Expr) -> TableSchema | None:
        namespace, name, find = node.text("db"), node.name, self._catalog.find
        return find(namespace, name) or find(namespace.lower(), name.lower())

    def _of_table(self, node: exp.Expr) -> list[tuple[str, Time]]:
        table = self.table(node)
        if table is None:
            return []
        return [
            (c.name.lower(), self._of_type((table.name, c.name), c.type)) for c in table.columns
        ]

    def _of_type(self, origin: Origin, declared: str) -> Time:
        kind, stored = declared.lower(), frozenset({origin})
        if self._is_sqlite:
            # Any text may be a time. Its values will tell.
            return NO_TIME if "int" in kind or "real" in kind else Time(stored)
        if re.match(self._catalog.engine.zoneless_types, kind):
            return Time(stored)
        return Time(zoned=kind.startswith("timestamp"), is_cut=kind == "date")


def _combined(times: Iterable[Time], *, cut: bool = False) -> Time:
    known = [time for time in times if time != NO_TIME]
    return Time(
        stored=frozenset().union(*(time.stored for time in known)),
        zoned=any(time.zoned for time in known),
        present=any(time.present for time in known),
        is_cut=bool(known) and (cut or any(time.is_cut for time in known)),
    )
