"""Labels, properties, variables and functions that do not exist, and misplaced aggregates."""

import re
from collections.abc import AsyncIterator, Iterable
from functools import partial

from core.checks.check import WHOLE_MESSAGE, Finding, Fix, Problem, QueryCheck
from core.checks.cypher.parsing.outline import (
    CLOCKS,
    Element,
    PropertyRead,
    QueryOutline,
    aggregates,
    name_in,
    parts,
)
from core.checks.cypher.parsing.text import Edit, at
from core.checks.cypher.query import CypherQuery
from core.checks.names import in_other_case, suggestion, variants
from core.sources.cypher import syntax
from core.sources.cypher.footprint import Kind
from core.sources.cypher.syntax import quote
from core.types.schema import Schema

_NOUNS: dict[Kind, str] = {"label": "label", "relationship": "relationship type"}
_DATE_FIELDS = ("year", "quarter", "month", "day")


async def unknown_labels(query: CypherQuery) -> AsyncIterator[Problem]:
    places: dict[tuple[Kind, str], list[int]] = {}
    for kind, name, index in query.outline.names:
        if name not in query.names(kind):
            places.setdefault((kind, name), []).append(index)
    for (kind, name), indexes in places.items():
        pattern = f"(:{quote(name)})" if kind == "label" else f"()-[:{quote(name)}]->()"
        # It may be newer than the schema.
        if await query.lacks(pattern):
            message = f"The graph has no {_NOUNS[kind]} {name}.{_other_label(query, kind, name)}"
            yield Problem(message, _recased(query, name, query.names(kind), indexes))


def _other_label(query: CypherQuery, kind: Kind, name: str) -> str:
    near = suggestion(name, query.names(kind))
    if variants(name, query.names(kind)):
        return near
    if kind == "relationship":
        hops = (hop for hop in query.outline.hops if name in hop.relationship.names)
        return next((query.connection(h.left.names, h.right.names) for h in hops), "") or near
    properties = [
        f"{label}.{key}"
        for label in query.names("label")
        for key in variants(name, query.types("label", label))
    ]
    return f" It is a property: {', '.join(properties[:3])}." if properties else near


def _recased(
    query: CypherQuery, written: str, names: Iterable[str], tokens: list[int]
) -> Fix | None:
    name = in_other_case(written, names)
    if name is None or not tokens:
        return None
    edits = (Edit(at(index), quote(name)) for index in tokens)
    return query.outline.text.fix(f"Wrote {written} as {name}, as the graph names it.", *edits)


async def bare_labels(query: CypherQuery) -> AsyncIterator[Problem]:
    """A label without its colon, as in `(Product)`."""
    text = query.outline.text
    for entity in query.outline.entities:
        name = entity.variable or ""
        # In lower case it is as likely to be an ordinary variable.
        if entity.names or entity.clause is None or name.islower():
            continue
        if name not in query.names(entity.kind) or query.candidates(entity) == {name}:
            continue
        token = next(index for index in entity.tokens if text.tokens[index].is_name)
        if text.key(token + 1) not in (":", "IS"):
            yield Problem(
                f"Without a colon, {name} is a variable that matches anything. Write :{name}."
            )


async def unknown_properties(query: CypherQuery) -> AsyncIterator[Problem]:
    missing: dict[tuple[Element, str], list[PropertyRead]] = {}
    for read in query.outline.reads:
        if query.is_known(read.entity) and read.key not in query.keys(read.entity):
            missing.setdefault((read.entity, read.key), []).append(read)
    for (entity, key), reads in missing.items():
        pattern = query.pattern(entity)
        if pattern is None or not await query.lacks(pattern, f"n.{quote(key)} IS NOT NULL"):
            continue
        owner = " or ".join(sorted(query.candidates(entity)))
        message = f"{owner} has no property {key}.{_other_property(query, entity, key)}"
        # In `n{.key}` the key also names a column, and has no tokens to edit.
        written = [read for read in reads if not read.aliased]
        tokens = [r.tokens[-1] for r in written] if all(r.tokens for r in written) else []
        yield Problem(message, _recased(query, key, query.keys(entity), tokens))


def _other_property(query: CypherQuery, entity: Element, key: str) -> str:
    homes = [
        f"(:{table.name})" if table.kind == "label" else f"[:{table.name}]"
        for table in query.inspection.schema.tables
        if any(column.name == key for column in table.columns)
    ]
    if 0 < len(homes) <= 2:
        return f" It is a property of {' and '.join(homes)}."
    return suggestion(key, query.keys(entity))


async def undefined_variables(query: CypherQuery) -> AsyncIterator[Problem]:
    outline = query.outline
    # The outline does not know what a procedure yields with *.
    if any(isinstance(part, syntax.ProcedureCall) for part in parts(outline.tree)):
        return
    defined = {entity.variable for entity in outline.entities}
    for stray, _ in outline.strays:
        if (name := outline.written(stray.subject)).isidentifier():
            why = " A WITH passes on only what it lists, and EXISTS nothing." * (name in defined)
            yield Problem(
                f"The variable {name} is not defined where {name}.{stray.key} is read.{why}"
            )
    for variable, scope in outline.unbound:
        key = variable.name
        owners = [one for one in outline.entities if name_in(scope, one) and key in query.keys(one)]
        if owners and outline.span(variable):
            choices = " or ".join(f"{name_in(scope, owner)}.{quote(key)}" for owner in owners)
            yield Problem(f"{key} is a property, not a variable. Write {choices}.")


async def foreign_functions(query: CypherQuery) -> AsyncIterator[Problem]:
    """SQL's YEAR() and its like, and the forms that Neo4j 5 dropped."""
    outline = query.outline
    dates = {read.tokens for read in outline.reads if query.type_of(read) in CLOCKS}
    for part in parts(outline.tree):
        match part:
            case syntax.Call("size", (syntax.PatternExpression(result=None) as argument,)):
                message = "Cypher has no size() of a pattern. Use COUNT { … }."
                exact = f"COUNT {{ {outline.written(argument)} }}"
            case syntax.Call("exists", (syntax.Property() as subject,)):
                message = "Cypher has no exists() of a property. Use IS NOT NULL."
                exact = f"({outline.written(subject)} IS NOT NULL)"
            case syntax.Call(name, (syntax.Property() as subject,)) if name in _DATE_FIELDS:
                message = f"Cypher has no {name}(). A date has the field .{name}."
                exact = (
                    f"{outline.written(subject)}.{name}" if outline.span(subject) in dates else ""
                )
            case _:
                continue
        change = f"Wrote {outline.written(part)} as {exact}."
        yield Problem(
            message, outline.text.fix(change, Edit(outline.span(part), exact)) if exact else None
        )


async def misplaced_aggregates(query: CypherQuery) -> AsyncIterator[Problem]:
    """Aggregates where SQL allows them and Cypher does not: in a filter, or in ORDER BY alone."""
    outline = query.outline
    for stage in outline.stages:
        projection = stage.projection
        tests = [
            test
            for test in projection.conditions
            if outline.text.key(outline.span(test).start - 1) == "WHERE"
        ]
        unlisted = [
            call
            for call in aggregates(projection.order)
            if _spelling(outline, call) not in {_spelling(outline, c) for c in stage.aggregates}
        ]
        if tests and (projection.returns or aggregates(tests[0])):
            yield Problem(
                "To filter on an aggregate, name it in a WITH and test that name in WHERE."
            )
        elif unlisted and projection.items:
            name = unlisted[0].name
            yield Problem(f"To sort by {name}(…), the clause must list it as a column too.")


def _spelling(outline: QueryOutline, part: object) -> tuple[object, ...]:
    """The tree alone does not tell count(a) from count(DISTINCT a)."""
    return part, *map(outline.is_distinct, aggregates(part))


_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`"""

CHECK = QueryCheck(
    "unknown-name",
    before=[
        unknown_labels,
        bare_labels,
        unknown_properties,
        undefined_variables,
        foreign_functions,
        misplaced_aggregates,
    ],
    without_rows=WHOLE_MESSAGE,
)


def unquoted_names(text: str, schema: Schema) -> list[Finding]:
    """For text that does not parse: a label or a type with a space, written without backticks."""
    for name in sorted(schema.by_name, key=len, reverse=True):
        bare = rf"({_QUOTED})|(?<=[:|]){re.escape(name)}(?=\s*[\])|*{{:])"
        fixed = re.sub(bare, partial(_with_backticks, name), text) if quote(name) != name else text
        if fixed != text:
            change = f"Put {name} in backticks."
            return [Finding(CHECK, f"{name} needs backticks.", Fix(fixed, change))]
    return []


def _with_backticks(name: str, found: re.Match[str]) -> str:
    return found[1] or quote(name)
