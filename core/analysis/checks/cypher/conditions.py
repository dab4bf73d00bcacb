"""Rewrites of one comparison, whether it stands in a WHERE or in a pattern's map."""

from core.analysis.checks.cypher.outline import Comparison, Outline
from core.analysis.checks.cypher.text import Edit, insert
from core.sources.cypher import syntax
from core.sources.cypher.quoting import quote


def rewritten(outline: Outline, one: Comparison, before: str, after: str) -> list[Edit] | None:
    """Make it a test that has the property between two texts. A map's entry moves to WHERE."""
    read = one.read
    if not read.inline:
        test = f"{before}{outline.text.of(read.tokens)}{after}"
        return [Edit(one.whole, test)] if one.whole else None
    clause = read.entity.clause
    if clause is None or read.tokens.start not in outline.span(clause):
        return None
    if any(hop.pattern.repeated and hop.relationship is read.entity for hop in outline.hops):
        return None
    name, edits = outline.naming(read.entity)
    test = f"{before}{name}.{quote(read.key)}{after}"
    if clause.where is None:
        addition = insert(outline.span(clause).stop, f" WHERE {test}")
    elif isinstance(clause.where, syntax.Operation) and clause.where.operators[0] in ("OR", "XOR"):
        addition = Edit(outline.span(clause.where), f"({outline.written(clause.where)}) AND {test}")
    else:
        addition = insert(outline.span(clause).stop, f" AND {test}")
    return [*edits, outline.removal(one), addition]


def wrapped(outline: Outline, one: Comparison, before: str, after: str) -> list[Edit] | None:
    """Put the property between two texts, and leave the value as it is."""
    if one.read.inline:
        return rewritten(outline, one, before, f"{after} = {outline.written(one.value)}")
    return [Edit(one.read.tokens, f"{before}{outline.text.of(one.read.tokens)}{after}")]


def replaced(outline: Outline, one: Comparison, value: str) -> list[Edit]:
    return [Edit(outline.span(one.value), value)]
