"""A sum or an average of amounts that are in several currencies."""

import re
from collections.abc import AsyncIterator

from sqlglot import exp

from core.checks.check import BROKEN_JOINS, Problem, QueryCheck
from core.checks.sql.parsing.blocks import Block, Field
from core.checks.sql.parsing.nodes import columns_in, function_name
from core.checks.sql.query import SqlQuery, each_block, joined_rows
from core.types.cells import to_text
from core.types.formatting import unit_of
from core.types.words import words

_CURRENCY = re.compile(r"(?:\w+ )?(?:currency|ccy)(?: code| id| iso(?: code)?)?")
_MONEY = re.compile(r"\b(?:total|subtotal|cents|value|net|gross|mrr|arr|charge|refund|discount)$")
# A name that gives its currency, or a rate, means that the amount is converted.
_CONVERTED = re.compile(r"\b(?:usd|eur|gbp|base|converted|reporting|home|rate|fx|currency|ccy)\b")


@each_block
async def added_currencies(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    for call in block.aggregates:
        if function_name(call) not in ("sum", "avg", "total") or isinstance(
            call.parent, exp.Filter
        ):
            continue
        fields = [field for column in columns_in(call) if (field := block.field(column))]
        if any(_CONVERTED.search(_spaced(field.name)) for field in fields):
            continue
        tests = [column for test in call.find_all(exp.If) for column in columns_in(test.this)]
        added = [block.field(c) for c in columns_in(call) if not any(c is test for test in tests)]
        amounts = [
            field for field in added if field and _is_money(field.name) and block.origin(field)
        ]
        # A factor from a second table with currencies is an exchange rate.
        if len({field.relation for field in fields if _currency_beside(field)}) > 1:
            continue
        currency = next(filter(None, map(_currency_beside, amounts)), None)
        if currency is None or block.write(currency).name in _names_in(block.groups):
            continue
        count = exp.func("COUNT", exp.Distinct(expressions=[block.write(currency)]))
        probe = joined_rows(block).select(count).having(count > 1).limit(1)
        if rows := await query.rows(probe.group_by(*(term.copy() for term in block.groups)), block):
            yield Problem(
                f"{query.sql(call)} adds up amounts in {to_text(rows[0][0])} different currencies "
                f"({currency.relation}.{currency.name}). Convert them, or group by the currency."
            )


def _spaced(name: str) -> str:
    return " ".join(words(name))


def _is_money(name: str) -> bool:
    unit = unit_of(name)
    return unit == "money" or (unit == "other" and bool(_MONEY.search(_spaced(name))))


def _currency_beside(amount: Field) -> Field | None:
    names = (amount.relation.columns or {}).values()
    return next((Field(amount.relation, n) for n in names if _CURRENCY.fullmatch(_spaced(n))), None)


def _names_in(terms: list[exp.Expr]) -> list[str]:
    return [term.name for term in terms if isinstance(term, exp.Column)]


CHECK = QueryCheck(
    "mixed-currencies",
    after=[added_currencies],
    without_rows="It adds up amounts in several currencies.",
    skipped_after=BROKEN_JOINS,
)
