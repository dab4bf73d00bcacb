"""Comparisons with null, and mistakes about missing matches and missing values."""

from collections.abc import AsyncIterator

from core.checks.check import Problem, QueryCheck, differing_rows
from core.checks.cypher.fan_out import identified_keys
from core.checks.cypher.hidden_tie import is_descending, limited_rankings
from core.checks.cypher.parsing.outline import (
    Element,
    QueryOutline,
    Stage,
    conjuncts,
    name_in,
    parts,
)
from core.checks.cypher.parsing.text import Edit
from core.checks.cypher.query import CypherQuery
from core.sources.cypher import syntax

_NULL = syntax.Constant("word", "NULL")
_TESTS = {"=": "IS NULL", "<>": "IS NOT NULL", "!=": "IS NOT NULL"}


async def null_comparisons(query: CypherQuery) -> AsyncIterator[Problem]:
    outline = query.outline
    never = "is never true, not even where the value is missing."
    for part in parts(outline.tree):
        match part:
            case syntax.Operation((operator,), operands) if operator in _TESTS:
                others = [one for one in operands if one != _NULL]
                # `WHEN = null` has no left side of its own.
                if len(others) == 1 and outline.span(others[0]):
                    yield Problem(f"{outline.written(part)} {never} Use {_TESTS[operator]}.")
            case syntax.Operation(("IN",), (_, syntax.ListOf(items))) if _NULL in items:
                yield Problem(
                    f"In {outline.written(part)} the null matches nothing, and under NOT it "
                    "drops every row. Test for it with IS NULL."
                )
    for one in outline.comparisons:
        if one.read.inline and one.value == _NULL:
            yield Problem(f"{{{one.read.key}: null}} {never} Use IS NULL.")


async def futile_null_tests(query: CypherQuery) -> AsyncIterator[Problem]:
    """A WHERE belongs to its MATCH, inside which that clause's own nodes are never null."""
    for entity in query.outline.entities:
        clause, name = entity.clause, entity.variable
        if clause is None or clause.where is None or name is None:
            continue
        if syntax.Operation(("IS NULL",), (syntax.Variable(name),)) in conjuncts(clause.where):
            yield Problem(
                f"{name} IS NULL is never true in the WHERE of the MATCH that finds {name}. To "
                "keep what has no match, use WHERE NOT EXISTS { MATCH … }."
            )


async def counted_absences(query: CypherQuery) -> AsyncIterator[Problem]:
    outline = query.outline
    for stage in outline.stages:
        stars = [part for part in parts(stage.projection) if part == syntax.Call("count", ())]
        optional = _optional(outline, stage)
        required = [one for one in stage.rows if one not in optional]
        names = [name for one in optional if (name := name_in(stage.scope, one))]
        if not stars or not names or len({one.clause for one in optional}) > 1:
            continue
        # Only where each group is one node does count(*) surely mean that node's matches.
        keys = identified_keys(query, stage)
        if not keys.issuperset(required) or keys.intersection(optional):
            continue
        edits = (Edit(outline.span(star), f"count({names[0]})") for star in stars)
        other = await query.rows_with(*edits)
        if other is not None and differing_rows(other, query.rows):
            yield Problem(
                f"count(*) gives 1 where OPTIONAL MATCH finds nothing. Use count({names[0]})."
            )


def _optional(outline: QueryOutline, stage: Stage) -> list[Element]:
    return [one for one in stage.rows if one and one.clause and outline.is_optional(one.clause)]


async def nulls_sorted_first(query: CypherQuery) -> AsyncIterator[Problem]:
    async for stage, rows, _ in limited_rankings(query):
        key = stage.projection.order[0]
        if rows[0][0] is None and is_descending(query.outline, key):
            yield Problem(
                "Missing values sort first in a descending order, so the top row has no "
                f"{query.outline.written(key)}. Leave such rows out with IS NOT NULL."
            )


CHECK = QueryCheck(
    "null-logic",
    after=[null_comparisons, futile_null_tests, counted_absences, nulls_sorted_first],
    without_rows="It mishandles null, in a comparison, a sort or an OPTIONAL MATCH.",
)
