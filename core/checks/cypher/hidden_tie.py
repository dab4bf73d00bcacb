"""A LIMIT that cuts among rows that rank the same."""

from collections.abc import AsyncIterator, Sequence

from core.checks.check import BROKEN_JOINS, Problem, QueryCheck, Row, comparable
from core.checks.cypher.parsing.outline import QueryOutline, Stage, aggregates, variables
from core.checks.cypher.query import CypherQuery
from core.sources.cypher import syntax
from core.sources.cypher.syntax import quote
from core.types.cells import to_text
from core.types.text import counted, shorten

_LARGEST_LIMIT = 1_000
_LOOKED_PAST = 50


async def hidden_ties(query: CypherQuery) -> AsyncIterator[Problem]:
    async for stage, rows, limit in limited_rankings(query):
        # Nulls that sort first are reported as null-logic.
        if rows[0][0] is None and is_descending(query.outline, stage.projection.order[0]):
            continue
        if problem := _tie(query.outline, stage, rows, limit):
            yield problem


async def limited_rankings(query: CypherQuery) -> AsyncIterator[tuple[Stage, Sequence[Row], int]]:
    """Each sorted stage with a LIMIT: the stage, its first rows led by sort keys, and the limit."""
    outline = query.outline
    for stage in outline.stages:
        limit, skip = _paging(outline, stage, "LIMIT"), _paging(outline, stage, "SKIP", "OFFSET")
        ranked = _ranking(stage)
        if not limit or skip is None or ranked is None or limit + skip > _LARGEST_LIMIT:
            continue
        if ranked.lead is None or ranked.imports or (stage.final and len(query.rows) < limit):
            continue
        found = await query.inspection.probe(_probe(outline, ranked, skip, limit + _LOOKED_PAST))
        if found and found.rows:
            yield ranked, found.rows, limit


def _paging(outline: QueryOutline, stage: Stage, *words: str) -> int | None:
    """0 if the clause has none, and None if it is computed."""
    for value in stage.projection.conditions:
        if outline.text.key(outline.span(value).start - 1) in words:
            text = outline.written(value)
            return int(text) if text.isdecimal() and len(text) < 10 else None
    return 0


def _ranking(stage: Stage) -> Stage | None:
    """The stage that sorts the rows: this one, or a WITH that hands them straight over."""
    if stage.projection.order:
        return stage
    if not stage.earlier or stage.aggregates or stage.distinct:
        return None
    before = stage.earlier[-1]
    added = any(entity not in before.rows for entity in stage.rows if entity)
    return None if added or before.projection.conditions or not before.projection.order else before


def is_descending(outline: QueryOutline, key: syntax.Expression) -> bool:
    return outline.text.key(outline.span(key).stop) in ("DESC", "DESCENDING")


def _probe(outline: QueryOutline, stage: Stage, skip: int, limit: int) -> str:
    """The sort keys of the first rows, followed by what a RETURN shows of them."""
    projection = stage.projection
    names = [quote(item.name or f"_{index}") for index, item in enumerate(projection.items)]
    pairs = list(zip(projection.items, names, strict=True))
    items = ["*"] * projection.star + [f"{outline.written(i.expression)} AS {n}" for i, n in pairs]
    passed = {item.name for item in projection.items}
    keys = []
    for index, key in enumerate(projection.order):
        same = [name for item, name in pairs if item.expression == key]
        if same or (variables(key) <= passed and not aggregates(key)):
            keys.append(same[0] if same else outline.written(key))
        else:
            items.append(f"{outline.written(key)} AS _key{index}")
            keys.append(f"_key{index}")
    columns = [f"{key} AS _sort{index}" for index, key in enumerate(keys)]
    columns += names if projection.returns else []
    order = ", ".join(
        f"_sort{index}{' DESC' * is_descending(outline, key)}"
        for index, key in enumerate(projection.order)
    )
    return (
        f"{outline.lead(stage)} WITH {'DISTINCT ' * stage.distinct}{', '.join(items)} "
        f"RETURN {', '.join(columns)} ORDER BY {order} SKIP {skip} LIMIT {limit}"
    )


def _tie(outline: QueryOutline, stage: Stage, rows: Sequence[Row], limit: int) -> Problem | None:
    order = stage.projection.order
    if len(rows) <= limit:
        return None
    texts = [comparable(row) for row in rows]
    tied = [
        index
        for index, row in enumerate(texts)
        if row[: len(order)] == texts[limit - 1][: len(order)]
    ]
    left_out = sum(index >= limit for index in tied)
    # Rows that look the same are one answer, whichever of them is shown.
    alike = (
        stage.projection.returns
        and not stage.projection.star
        and len({texts[i] for i in tied}) == 1
    )
    if not left_out or alike:
        return None
    more = f"{'at least ' * (left_out == _LOOKED_PAST)}{counted(left_out, 'more row')}"
    return Problem(
        f"LIMIT {limit} cuts through a tie: it leaves out {more} with the same "
        f"{outline.written(order[0])}, {shorten(to_text(rows[limit - 1][0]), 60)}.",
    )


# No other query settles a tie.
CHECK = QueryCheck("hidden-tie", after=[hidden_ties], sent_back=False, skipped_after=BROKEN_JOINS)
