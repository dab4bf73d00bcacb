"""A first context file, for a team to fill in. It holds names and comments, and no row data."""

from collections.abc import Iterable

import yaml

from core.analysis.grounding.grounder import Grounder
from core.sources.schema import Link, Table
from core.sources.visibility import Visibility

_OPENING = """\
# What your team knows that the database does not say. Blank entries are ignored.
# What this source is about, in a sentence.
description: ''

# Business terms, as in
#   revenue: SUM(orders.total) of the orders that are not cancelled
definitions:
"""
_JOINS = """\
# Joins that have no foreign key, as in
#   - orders.buyer = customers.id
# Any that are listed here were inferred from names, and are used even if they are left out.
"""
_TABLES = """\
# Synonyms are the words that your team uses for a table, as in [client, buyer].
"""


async def draft_context(grounder: Grounder, visibility: Visibility) -> str:
    schema = await grounder.schema(visibility)
    sections = [_OPENING]
    if schema.dialect != "cypher":
        joins = [_condition(link) for link in schema.links if link.inferred]
        sections.append(_JOINS + (_yaml({"joins": joins}) if joins else "joins:\n"))
    sections.append(_TABLES + _yaml({"tables": _tables(schema.tables)}))
    return "\n".join(sections)


def _condition(link: Link) -> str:
    pairs = zip(link.start_columns, link.end_columns, strict=True)
    return " AND ".join(f"{link.start}.{left} = {link.end}.{right}" for left, right in pairs)


def _tables(tables: Iterable[Table]) -> dict[str, object]:
    return {
        table.name: {
            "description": table.comment,
            "synonyms": [],
            "columns": {column.name: column.comment for column in table.columns},
        }
        for table in tables
    }


def _yaml(content: object) -> str:
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=100)
