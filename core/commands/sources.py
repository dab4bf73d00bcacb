"""`sources`."""

import asyncio
from collections import Counter

from core.analysis.schema_text import DIALECT_NAMES
from core.analysis.suggestions import suggestions
from core.call import Call
from core.catalog import Clearance
from core.errors import ThreadqueryError
from core.reply import Part, Table
from core.text import counted


async def sources(call: Call, _: str) -> tuple[Part, ...]:
    clearances = call.candidates()
    for clearance in clearances:
        call.draw_on(clearance)
    contents = await asyncio.gather(*(_contents(call, clearance) for clearance in clearances))
    rows = [
        (c.name, DIALECT_NAMES[c.source.dialect], *holds)
        for c, holds in zip(clearances, contents, strict=True)
    ]
    width = 4 if any(description for *_, description in rows) else 3
    headers = ("source", "kind", "holds", "about")
    return (Table(headers[:width], tuple(row[:width] for row in rows)), *await suggestions(call))


async def _contents(call: Call, clearance: Clearance) -> tuple[str, str]:
    """What the source holds, and its description."""
    if clearance.configured.embedded:
        return "embedded graph", clearance.configured.context.description
    try:
        schema = await clearance.schema()
        description = await clearance.configured.grounder.description(clearance.asker)
    except ThreadqueryError as error:
        call.trace.warn("source-down", call.services.redact(str(error)))
        return "unavailable", ""
    kinds = Counter(table.kind for table in schema.tables)
    return ", ".join(
        counted(count, kind) for kind, count in kinds.items()
    ) or "nothing", description
