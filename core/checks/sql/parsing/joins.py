"""How the relations of a block are joined, and which of them determine the rows of others."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sqlglot import exp

from core.checks.sql.parsing.blocks import Block, Field, RelationRef
from core.checks.sql.parsing.nodes import bare, columns_in, conjuncts, sides


@dataclass(frozen=True)
class Equality:
    """A join condition that equates columns of two relations."""

    left: Field
    right: Field
    node: exp.Expr
    """The comparison, the name in USING, or the NATURAL join."""


def conditions(block: Block) -> list[exp.Expr]:
    """What every row must meet, from ON and WHERE."""
    where = block.select.args.get("where")
    clauses = [relation.join.args.get("on") for relation in block.relations if relation.join]
    return [part for clause in [*clauses, where and where.this] for part in conjuncts(clause)]


def equalities(block: Block) -> list[Equality]:
    found = list(_by_shared_name(block))
    for condition in conditions(block):
        if isinstance(condition, exp.EQ):
            left, right = block.field(condition.this), block.field(condition.expression)
            if left and right and left.relation is not right.relation:
                found.append(Equality(left, right, condition))
    return found


def mentioned(block: Block, node: exp.Expr) -> set[RelationRef]:
    """The relations that an expression names, even where it gets a column wrong."""
    found = set()
    for column in node.find_all(exp.Column):
        field = block.field(column)
        if relation := field.relation if field else block.named(column):
            found.add(relation)
    return found


def components(block: Block) -> list[list[RelationRef]]:
    """The block's relations, in groups that no condition connects."""
    ties = [_tied(block, part) for part in conditions(block)]
    ties += [{e.left.relation, e.right.relation} for e in _by_shared_name(block)]
    ties.append(set(block.outer.visible) if block.outer else set())
    groups = [{relation} for relation in block.relations]
    for tie in ties:
        touched = [group for group in groups if group & tie]
        groups = [group for group in groups if not group & tie] + [tie.union(*touched)]
    ordered = [[r for r in block.relations if r in group] for group in groups]
    return sorted(filter(None, ordered), key=lambda group: block.relations.index(group[0]))


def unique_keys(block: Block, relation: RelationRef) -> list[tuple[str, ...]]:
    """The sets of columns that identify a row. A relation of one row has the empty key."""
    if relation.table:
        return block.keys.unique(relation.table)
    inner = relation.inner
    if inner is None or inner.outputs is None:
        return []
    if inner.is_single_row:
        return [()]
    if inner.select.args.get("distinct"):
        return [tuple(inner.outputs)]
    names = {inner.field(item) or item: name for name, item in inner.outputs.items()}
    if inner.groups:
        wanted = [[inner.field(term) or term for term in inner.groups]]
    else:
        grains = [r for r in inner.relations if fixed_by(inner, [r]) >= set(inner.relations)]
        wanted = [[Field(r, name) for name in key] for r in grains for key in unique_keys(inner, r)]
    return [tuple(names[p] for p in key) for key in wanted if all(p in names for p in key)]


def fixed_by(
    block: Block, relations: Iterable[RelationRef] = (), terms: Iterable[exp.Expr] = ()
) -> set[RelationRef]:
    """The relations that have one row for each row of `relations` and each value of `terms`."""
    fixed = {*relations, *(block.outer.visible if block.outer else ())}
    known = {field for term in [*terms, *_pinned(block)] if (field := block.field(term))}
    pairs = [(e.left, e.right) for e in equalities(block)]
    pairs += [(right, left) for left, right in pairs]
    keys = [(r, key) for r in block.relations for key in unique_keys(block, r)]
    size = -1
    while size < (size := len(known) + len(fixed)):
        known |= {right for left, right in pairs if left in known or left.relation in fixed}
        fixed |= {r for r, key in keys if all(Field(r, name) in known for name in key)}
    return fixed


def _pinned(block: Block) -> Iterator[exp.Expr]:
    for condition in conditions(block):
        if isinstance(condition, exp.EQ):
            for subject, value in sides(condition):
                if not columns_in(value) or block.text(value) is not None:
                    yield subject


def _tied(block: Block, condition: exp.Expr) -> set[RelationRef]:
    """An OR connects tables only if each of its branches does."""
    condition = bare(condition)
    if isinstance(condition, exp.Or):
        for branch in condition.flatten():
            if all(len(_tied(block, part)) < 2 for part in conjuncts(branch)):
                return set()
    return mentioned(block, condition)


def _by_shared_name(block: Block) -> Iterator[Equality]:
    for position, right in enumerate(block.relations):
        if not (right.join and right.columns):
            continue
        shared: dict[str, exp.Expr] = {block.key(n): n for n in right.join.args.get("using") or ()}
        if right.join.method == "NATURAL":
            shared = dict.fromkeys(right.columns, right.join)
        for key, node in shared.items():
            for left in block.relations[:position]:
                if left.columns and key in left.columns and key in right.columns:
                    ends = Field(left, left.columns[key]), Field(right, right.columns[key])
                    yield Equality(*ends, node)
                    break


def table_names(relations: list[RelationRef]) -> list[str]:
    return list(dict.fromkeys(relation.table.name for relation in relations if relation.table))
