"""The messages that ask a model for a query."""

import re

from core.analysis.history import as_messages
from core.analysis.relevance import relevant_tables
from core.analysis.schema_text import DIALECT_NAMES, schema_text
from core.call import Call
from core.catalog import Clearance
from core.models.chat import Message
from core.models.prompts import prompt
from core.text import counted
from memory.records import RelevantTable, Turn


async def opening_messages(
    call: Call, clearance: Clearance, question: str, turns: list[Turn]
) -> list[Message]:
    options = call.services.model_options
    schema = await clearance.schema()
    turns = [turn for turn in turns if turn.query.source == clearance.name]
    last_query = turns[-1].query.text if turns else ""
    earlier = [
        table.name
        for table in schema.tables
        if table.bare_name in last_query
        and re.search(rf"(?<![\w.]){re.escape(table.name)}(?!\w)", last_query)
    ]
    reasons = relevant_tables(schema, question, earlier)
    call.trace.relevant += [
        RelevantTable(source=clearance.name, table=table, reason=reason)
        for table, reason in reasons.items()
    ]
    call.trace.did("analyst", f"choose the schema: {counted(len(reasons), 'relevant table')}")
    system = prompt(
        "write_query",
        dialect=DIALECT_NAMES[schema.dialect],
        language=clearance.language,
        today=f"{call.today:%A, %Y-%m-%d}",
        schema=schema_text(schema, reasons, options.schema_characters, values=options.share_rows),
    )
    conversation = as_messages(turns, question, clearance.language, share_rows=options.share_rows)
    return [("system", system), *conversation]
