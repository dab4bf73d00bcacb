"""The messages that ask a model for a query."""

import re
from collections.abc import Sequence

from core.analysis.examples import similar_examples
from core.analysis.grounding.grounding import Grounding
from core.analysis.history import as_messages
from core.analysis.planning import Step, step_request
from core.analysis.schema_text import DIALECT_NAMES, schema_text
from core.call import Call
from core.catalog import Clearance
from core.models.chat import Message
from core.models.prompts import prompt
from core.sources.result import Result
from core.text import counted
from memory.records import RelevantTable, Turn


async def opening_messages(
    call: Call, steps: Sequence[Step], turns: list[Turn], earlier: Sequence[Result]
) -> tuple[list[Message], bool]:
    """For the first of `steps`; and whether they hold a value that the channel may not see."""
    clearance, task = steps[0].clearance, steps[0].task
    options = call.services.model_options
    turns = [t for t in turns if t.query is None or t.query.source == clearance.name]
    grounding = await _ground(call, clearance, task, turns[-1] if turns else None)
    examples = await similar_examples(call, clearance, task) if options.share_rows else []
    system = prompt(
        "write_query",
        dialect=DIALECT_NAMES[grounding.schema.dialect],
        language=clearance.language,
        today=f"{call.today:%A, %Y-%m-%d}",
        schema=schema_text(grounding, options.schema_characters, values=options.share_rows),
        examples="\n".join(["Verified examples:", *examples]) if examples else "",
    )
    if earlier:
        task = step_request(task, earlier, clearance.language, share_rows=options.share_rows)
    if len(steps) > 1:
        task = prompt("earlier_step", task=task, following=steps[1].task)
    conversation = as_messages(turns, task, grounding.schema.dialect, share_rows=options.share_rows)
    room = clearance.room
    beyond_room = options.share_rows and any(
        room is None or not room.sees_column(match.stored.table, match.stored.column)
        for match in grounding.values
    )
    return [("system", system), *conversation], beyond_room


async def _ground(call: Call, clearance: Clearance, task: str, last: Turn | None) -> Grounding:
    schema = await clearance.schema()
    last_query = last.query.text if last and last.query else ""
    used = [
        table.name
        for table in schema.tables
        if table.bare_name in last_query
        and re.search(rf"(?<![\w.]){re.escape(table.name)}(?!\w)", last_query)
    ]
    # The answer to a question back says little by itself.
    subject = f"{last.question} {task}" if last and last.query is None else task
    grounding = await clearance.configured.grounder.ground(subject, clearance.asker, used)
    call.trace.relevant += [
        RelevantTable(source=clearance.name, table=table, reason=reason)
        for table, reason in grounding.tables.items()
    ]
    for notice in grounding.notices:
        call.trace.warn("grounding", notice)
    call.trace.did("analyst", f"choose the schema: {counted(len(grounding.tables), 'table')}")
    return grounding
