"""The messages that ask a model for a query."""

import re
from collections.abc import Sequence

from core.analysis.examples import similar_examples
from core.analysis.grounding.grounding import Grounding
from core.analysis.history import as_messages
from core.analysis.planning import Step, step_request
from core.analysis.schema_text import DIALECT_NAMES, schema_text
from core.analysis.words import terms
from core.call import Call
from core.catalog import Clearance
from core.models.chat import Message
from core.models.prompts import prompt
from core.reply import Quote
from core.sources.result import Result
from core.text import counted, one_line
from memory.records import RelevantTable, Turn

VERIFIED_EXAMPLES = "Verified examples:"


async def opening_messages(
    call: Call,
    steps: Sequence[Step],
    turns: list[Turn],
    earlier: Sequence[Result],
    background: Sequence[Quote],
) -> tuple[list[Message], frozenset[str]]:
    """For the first of `steps`; and the words in them that the channel may not see."""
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
        timezone=await _timezone_rule(call, clearance),
        specialists=prompt("specialists"),
        style=prompt(f"style_{clearance.language}"),
    )
    if earlier:
        task = step_request(task, earlier, clearance.language, share_rows=options.share_rows)
    if len(steps) > 1:
        task = prompt("earlier_step", task=task, following=steps[1].task)
    # A small model heeds what stands next to the question, and a server caches what never changes.
    facts = [schema_text(grounding, options.schema_characters, values=options.share_rows)]
    facts += [VERIFIED_EXAMPLES, *examples] if examples else []
    if background:
        passages = "\n".join(one_line(quote.text) for quote in background)
        facts.append(prompt("from_documents", passages=passages))
    private_words = await _private_words(call, clearance, steps[0].task, facts[0])
    request = prompt("ask", schema="\n".join(facts), question=task)
    dialect = grounding.schema.dialect
    return [
        ("system", system),
        *as_messages(turns, request, dialect, share_rows=options.share_rows),
    ], private_words


async def _timezone_rule(call: Call, clearance: Clearance) -> str:
    if call.query_timezone is None:
        return ""
    source, zone = clearance.source, call.query_timezone.key
    return " " + prompt(f"timezone_{source.dialect}", zone=zone, own=await source.own_timezone())


async def _private_words(call: Call, clearance: Clearance, task: str, facts: str) -> frozenset[str]:
    """A query that reads nothing hidden can still repeat it, in a literal or a comment."""
    if clearance.room is None or not clearance.exceeds_room:
        return frozenset()
    options = call.services.model_options
    public = await clearance.configured.grounder.ground(task, clearance.room)
    names = (f"{t.name} {c.name} {c.type}" for t in public.schema.tables for c in t.columns)
    shown = schema_text(public, options.schema_characters, values=options.share_rows)
    return frozenset(terms(facts).keys() - terms(" ".join([task, shown, *names])).keys())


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
