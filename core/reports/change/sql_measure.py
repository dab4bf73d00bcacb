"""Takes the query of a time series apart, so that its measure can be split in other ways."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from sqlglot import exp

from core.checks.sql.parsing.blocks import Block, ParsedQuery
from core.checks.sql.parsing.nodes import bare, columns_in, function_name, render
from core.checks.sql.query import EditedQuery, standing_alone
from core.reports.change.dimensions import ColumnDimension, Route, find_dimensions
from core.reports.change.measure import Dimension, Periods, Reader, in_periods, period_literal
from core.sources.sql.quoting import quote, quote_table
from core.types.errors import BadInput
from core.types.schema import Schema

NOT_SPLITTABLE = (
    "I can split a sum, a count, an average, or a ratio of sums and counts, that one SELECT works "
    "out for each period. This query's measure is none of those."
)
_ADDITIVE = ("sum", "count", "total", "count_if")
_WRAPPERS = ("round", "coalesce", "ifnull", "nullif")
_DROPPED_CLAUSES = ("having", "order", "limit", "offset", "distinct", "qualify", "windows")


class SqlMeasure:
    """A `Measure` from a query with one row for each period. Raises `BadInput` if it is none."""

    def __init__(
        self, query: str, schema: Schema, columns: Sequence[str], time: int, value: int
    ) -> None:
        self._schema = schema
        self._parsed = ParsedQuery(query, schema)
        self.engine = self._parsed.engine
        self._block, period, measure = _aggregating(self._parsed, columns, time, value)
        self._period = render(period, self.engine)
        self._value, self._total = _Terms(self._parsed).quotient(measure)
        self.is_ratio = self._total is not None
        self._own = {o.place for c in columns_in(measure) if (o := self._block.origin(c))}
        times = {render(column, self.engine): column for column in columns_in(period)}
        origin = self._block.origin(next(iter(times.values()))) if len(times) == 1 else None
        is_dated = origin and (origin.is_of("date", "time") or origin.is_text)
        self._time = next(iter(times)) if is_dated else ""
        self.day = Dimension("day", 0) if is_dated else None

    async def dimensions(self, read: Reader) -> list[Dimension]:
        return [
            *await find_dimensions(
                self._block, self._schema, read, self._own, is_ratio=self.is_ratio
            )
        ]

    async def grouped(self, dimensions: Sequence[Dimension], periods: Periods) -> str:
        edit, engine = EditedQuery(self._parsed), self.engine
        select = edit[self._block.select]
        found = [each for each in dimensions if isinstance(each, ColumnDimension)]
        keys = self._exposed(edit, found)
        day = engine.period_starts["day"].format(self._time)
        items = [f"{keys.get(each, day)} AS why_{n}" for n, each in enumerate(dimensions, start=1)]
        items.append(f"{self._period} AS why_period")
        ordinals = [exp.Literal.number(n) for n in range(1, len(items) + 1)]
        items += [f"{self._value} AS why_value", *[f"{self._total} AS why_total"] * self.is_ratio]
        conditions = [in_periods(self._period, periods, engine)]
        if periods.days:
            spans = (
                (
                    f"{self._time} >= {period_literal(start, engine)} AND {self._time} < "
                    f"{period_literal(end, engine)}"
                )
                for start, end in periods.days
            )
            conditions.append(f"({' OR '.join(spans)})")
        if where := select.args.get("where"):
            conditions.insert(0, f"({render(where.this, engine)})")
        select.set("expressions", [exp.Var(this=item) for item in items])
        select.set("where", exp.Where(this=exp.Var(this=" AND ".join(conditions))))
        select.set("group", exp.Group(expressions=ordinals))
        for clause in _DROPPED_CLAUSES:
            select.set(clause, None)
        return render(standing_alone(select.copy(), select), engine)

    def _exposed(
        self, edit: EditedQuery, dimensions: Sequence[ColumnDimension]
    ) -> dict[Dimension, str]:
        """Joins what the dimensions need, and passes them up through subqueries. Gives their text.

        Each new name starts with `why_`, so that none makes a name of the query ambiguous.
        """
        texts: dict[Dimension, str] = {}
        dialect = self.engine.name
        for number, route in enumerate(dict.fromkeys(each.route for each in dimensions), start=1):
            block, label = route.path[-1]
            own = {
                d: f"why_{number}_{n}"
                for n, d in enumerate(dimensions, start=1)
                if d.route is route
            }
            owner = f"t{len(route.joins)}" if route.joins else label
            values = {
                d: d.expression(f"{owner}.{quote(d.column, dialect)}", self.engine) for d in own
            }
            if route.joins:
                alias = f"why_join_{number}"
                items = [f"{values[d]} AS {name}" for d, name in own.items()]
                subquery = self._joined(route, f"why_key_{number}", items)
                on = exp.Var(
                    this=f"{alias}.why_key_{number} = {label}.{quote(route.joins[0].own, dialect)}"
                )
                joined = exp.Var(this=f"({subquery}) AS {alias}")
                edit[block.select].append("joins", exp.Join(this=joined, side="LEFT", on=on))
                values = {d: f"{alias}.{name}" for d, name in own.items()}
            for depth in reversed(range(1, len(route.path))):
                (_, outer_label), (inner, _) = route.path[depth - 1 : depth + 1]
                for each, name in own.items():
                    passed = exp.Var(this=f"{values[each]} AS {name}_{depth}")
                    edit[inner.select].append("expressions", passed)
                    values[each] = f"{outer_label}.{name}_{depth}"
            texts.update(values.items())
        return texts

    def _joined(self, route: Route, key: str, items: list[str]) -> str:
        dialect, (first, *others) = self.engine.name, route.joins
        text = f"SELECT t1.{quote(first.key, dialect)} AS {key}, {', '.join(items)} "
        text += f"FROM {quote_table(first.table, dialect)} AS t1"
        for n, join in enumerate(others, start=2):
            text += f" LEFT JOIN {quote_table(join.table, dialect)} AS t{n} "
            text += f"ON t{n}.{quote(join.key, dialect)} = t{n - 1}.{quote(join.own, dialect)}"
        return text


def _aggregating(
    parsed: ParsedQuery, columns: Sequence[str], time: int, value: int
) -> tuple[Block, exp.Expr, exp.Expr]:
    """The SELECT that adds up the measure, with the period and the measure in its own terms."""
    block = parsed.block_of(parsed.tree)
    items = (
        list((block.outputs or {}).values() if block.select.is_star else block.select.expressions)
        if block
        else []
    )
    if block is None or len(items) != len(columns):
        raise BadInput(NOT_SPLITTABLE)
    period: exp.Expr | None = bare(items[time])
    measure = bare(items[value])
    while not block.select.args.get("group"):
        owners = {
            field.relation if (field := block.field(c)) else None for c in columns_in(measure)
        }
        relation = owners.pop() if len(owners) == 1 else None
        if relation is None or relation.inner is None:
            raise BadInput(NOT_SPLITTABLE)
        own = period and all(
            (f := block.field(c)) and f.relation is relation for c in columns_in(period)
        )
        # Otherwise the period comes from a calendar that the sums are joined to.
        period = _in_terms_of(period, block, relation.inner) if period and own else None
        block, measure = relation.inner, _in_terms_of(measure, block, relation.inner)
    if measure.find(exp.Window, exp.Select) or not (period or block.groups):
        raise BadInput(NOT_SPLITTABLE)
    return block, period or block.groups[0], measure


def _in_terms_of(node: exp.Expr, outer: Block, inner: Block) -> exp.Expr:
    def replaced(part: exp.Expr) -> exp.Expr:
        if not isinstance(part, exp.Column):
            return part
        field = outer.field(part)
        if field is None or field.name not in (inner.outputs or {}):
            raise BadInput(NOT_SPLITTABLE)
        return exp.Paren(this=(inner.outputs or {})[field.name].copy())

    return bare(node.transform(replaced))


@dataclass(frozen=True)
class _Terms:
    """Reads a measure as one sum, or as one sum over another."""

    parsed: ParsedQuery

    def quotient(self, node: exp.Expr, factor: Decimal = Decimal(1)) -> tuple[str, str | None]:
        node = _unwrapped(node)
        if isinstance(node, exp.Mul | exp.Div):
            left, right = _constant(node.this), _constant(node.expression)
            if right:
                return self.quotient(
                    node.this, factor * right if isinstance(node, exp.Mul) else factor / right
                )
            if isinstance(node, exp.Mul) and left:
                return self.quotient(node.expression, factor * left)
            if isinstance(node, exp.Div):
                return self._sum(node.this, factor), self._sum(node.expression)
        call = node.this if isinstance(node, exp.Filter) else node
        if function_name(call) == "avg" and not call.find(exp.Distinct):
            text = render(node, self.parsed.engine)[len("avg") :]
            return _scaled(f"SUM{text}", factor), f"COUNT{text}"
        return self._sum(node, factor, is_whole=True), None

    def _sum(self, node: exp.Expr, factor: Decimal = Decimal(1), *, is_whole: bool = False) -> str:
        node = _unwrapped(node)
        call = node.this if isinstance(node, exp.Filter) else node
        if function_name(call) in _ADDITIVE or isinstance(call, exp.Count | exp.Sum):
            return _scaled(render(node, self.parsed.engine), factor)
        if isinstance(node, exp.Add | exp.Sub):
            sign = "+" if isinstance(node, exp.Add) else "-"
            left, right = (
                f"COALESCE({self._sum(side)}, 0)" for side in (node.this, node.expression)
            )
            return _scaled(f"({left} {sign} {right})", factor)
        if isinstance(node, exp.Neg):
            return self._sum(node.this, -factor)
        if isinstance(node, exp.Mul | exp.Div) and not is_whole:
            text, total = self.quotient(node, factor)
            if total is None:
                return text
        raise BadInput(NOT_SPLITTABLE)


def _unwrapped(node: exp.Expr) -> exp.Expr:
    """Without rounding, casts, and what stands in for a null or a zero."""
    while True:
        node = bare(node)
        if isinstance(node, exp.Cast):
            node = node.this
        elif function_name(node) in _WRAPPERS and node.expressions:
            node = node.expressions[0]
        else:
            return node


def _constant(node: exp.Expr) -> Decimal | None:
    node = _unwrapped(node)
    return Decimal(node.name) if isinstance(node, exp.Literal) and node.is_number else None


def _scaled(text: str, factor: Decimal) -> str:
    return (
        text if factor == 1 else f"{factor.normalize():.12f}".rstrip("0").rstrip(".") + f" * {text}"
    )
