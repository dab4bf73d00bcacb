"""Tables that do not exist."""

from collections.abc import AsyncIterator

from sqlglot import exp

from core.analysis.checks.inspection import Finding, Mend
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.reading.blocks import Block, Relation
from core.analysis.checks.sql.reading.statement import with_clause_of
from core.analysis.checks.sql.reading.variants import nearest, plain
from core.analysis.words import words
from core.sources.schema import Table


async def unknown_tables(case: Case, block: Block) -> AsyncIterator[Finding]:
    schema = block.keys.schema
    for relation in filter(lambda relation: _is_unknown(block, relation), block.relations):
        written = relation.node.name
        message = f"There is no table {written}."
        if near := nearest(written, schema.by_name):
            message += f" The nearest: {', '.join(near)}."
        same = [table for table in schema.tables if _form(table.bare_name) == _form(written)]
        same = same or [table for table in schema.tables if plain(table.name) == plain(written)]
        mend = _rename(case, block, relation, same[0]) if len(same) == 1 else None
        yield Finding("unknown-name", message, mend)


def _is_unknown(block: Block, relation: Relation) -> bool:
    node = relation.node
    if not (isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier)):
        return False
    if relation.table:
        # Most MySQL servers mind the letter case of tables.
        return block.rules.name == "mysql" and node.name != relation.table.bare_name
    unread = node.db or node.args.get("joins") or node.alias_column_names
    built_in = block.rules.is_system_table(node.name) or node.name.lower() == "dual"
    return not (unread or built_in or with_clause_of(block, node))


def _form(name: str) -> list[str]:
    """The two halves of a bridge table's name get swapped."""
    return sorted(map(plain, words(name)))


def _rename(case: Case, block: Block, relation: Relation, table: Table) -> Mend | None:
    draft, written = case.draft(), relation.node.name
    renamed = block.write_table(table)
    renamed.set("alias", draft[relation.node].args.get("alias"))
    draft.replace(relation.node, renamed)
    if not relation.node.alias:
        for inner in case.statement.blocks:
            for column in inner.columns:
                if inner.named(column) is relation:
                    draft[column].set("table", renamed.this.copy())
    return draft.mend(f"Changed the table {written} to {table.name}, its real name.")
