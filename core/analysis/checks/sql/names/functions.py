"""Functions of another dialect, where this one has an exact equivalent."""

import re
from collections.abc import AsyncIterator

from sqlglot import exp

from core.analysis.checks.inspection import Finding
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.reading.blocks import Block
from core.analysis.checks.sql.reading.keys import Origin
from core.analysis.checks.sql.reading.nodes import as_operand, function_name
from core.analysis.checks.sql.reading.statement import read

_DATE_PARTS = {"year": "%Y", "month": "%m", "day": "%d", "hour": "%H", "minute": "%M"}
# By dialect, then by name and number of arguments. `_0` and `_1` stand for the arguments.
_EQUIVALENTS: dict[str, dict[tuple[str, int], str]] = {
    "sqlite": {
        **{(p, 1): f"CAST(strftime('{code}', _0) AS INTEGER)" for p, code in _DATE_PARTS.items()},
        ("now", 0): "CURRENT_TIMESTAMP",
        ("getdate", 0): "CURRENT_TIMESTAMP",
        ("curdate", 0): "CURRENT_DATE",
        ("datediff", 2): "CAST(julianday(date(_0)) - julianday(date(_1)) AS INTEGER)",
        ("char_length", 1): "length(_0)",
        ("len", 1): "length(_0)",
        ("nvl", 2): "COALESCE(_0, _1)",
        ("concat", 2): "(_0 || _1)",
        ("concat", 3): "(_0 || _1 || _2)",
    },
    "postgres": {
        **{(part, 1): f"EXTRACT({part.upper()} FROM _0)" for part in _DATE_PARTS},
        ("getdate", 0): "CURRENT_TIMESTAMP",
        ("curdate", 0): "CURRENT_DATE",
        ("datediff", 2): "(CAST(_0 AS DATE) - CAST(_1 AS DATE))",
        ("len", 1): "length(_0)",
        ("ifnull", 2): "COALESCE(_0, _1)",
        ("nvl", 2): "COALESCE(_0, _1)",
        ("rand", 0): "random()",
    },
    "mysql": {
        ("getdate", 0): "CURRENT_TIMESTAMP",
        ("len", 1): "CHAR_LENGTH(_0)",
        ("random", 0): "RAND()",
    },
}
# The codes on which strftime and DATE_FORMAT agree.
_SHARED_FORMAT = re.compile(r"(?:%[Ymd]|[-/ ])+")
_TO_CHAR = {"%Y": "YYYY", "%m": "MM", "%d": "DD"}


async def foreign_functions(case: Case, block: Block) -> AsyncIterator[Finding]:
    dialect = block.rules.name
    for node in block.nodes:
        name, arguments = function_name(node), list(node.expressions)
        template = _EQUIVALENTS[dialect].get((name, len(arguments)))
        if isinstance(node, exp.Extract) and dialect == "sqlite":
            name, arguments = "extract", [node.expression]
            template = _EQUIVALENTS[dialect].get((node.name.lower(), 1))
            template = template if node.name.lower() in _DATE_PARTS else None
        elif name in ("strftime", "date_format") and len(arguments) == 2:
            pattern, moment = arguments if name == "strftime" else arguments[::-1]
            template, arguments = _formatting(name, block.text(pattern), dialect), [moment]
        if template and (stored := _stored_number(block, name, arguments)):
            is_the_year = stored.is_year and "year" in (name, node.name.lower())
            template = "CAST(_0 AS INTEGER)" if is_the_year else None
        if template:
            equivalent = _fill(block, template, arguments)
            message = f"{dialect} has no {name.upper()}(). Write {case.sql(equivalent)}."
            change = f"Wrote {case.sql(node)} as {case.sql(equivalent)}, for {dialect}."
            mend = case.draft().replace(node, equivalent).mend(change)
            yield Finding("unknown-name", message, mend)


def _formatting(name: str, pattern: str | None, dialect: str) -> str | None:
    if pattern is None or not _SHARED_FORMAT.fullmatch(pattern):
        return None
    if dialect == "postgres":
        return f"to_char(_0, '{re.sub('%.', lambda code: _TO_CHAR[code[0]], pattern)}')"
    if dialect == "mysql":
        return f"DATE_FORMAT(_0, '{pattern}')" if name == "strftime" else None
    return f"strftime('{pattern}', _0)" if name == "date_format" else None


def _stored_number(block: Block, name: str, arguments: list[exp.Expr]) -> Origin | None:
    """SQLite would read a number as a Julian day, and answer wrongly instead of failing."""
    if name not in (*_DATE_PARTS, "extract", "datediff", "date_format", "strftime"):
        return None
    origins = filter(None, map(block.origin, arguments))
    return next((origin for origin in origins if origin.is_number or origin.is_year), None)


def _fill(block: Block, template: str, arguments: list[exp.Expr]) -> exp.Expr:
    select = read(f"SELECT {template}", block.rules)[1]
    for slot in list(select.find_all(exp.Column)):
        slot.replace(as_operand(arguments[int(slot.name[1:])]))
    equivalent: exp.Expr = select.expressions[0]
    return equivalent
