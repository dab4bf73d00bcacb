"""What to offer someone who has not asked anything that can be answered."""

import asyncio
import time
from collections import Counter
from contextlib import suppress

from rapidfuzz.fuzz import token_set_ratio

from core.analysis.context_file import VerifiedQuestion
from core.analysis.schema_text import table_name
from core.analysis.verified import example_values, verified_questions
from core.analysis.words import terms, words
from core.call import Call
from core.catalog import Clearance
from core.errors import ThreadqueryError
from core.models.chat import NO_MODEL
from core.reply import Choices, Notice, Part, Text
from core.sources.schema import Dialect, Table
from core.sources.source import Vetted

_OFFERED = 4
_SCHEMA_SECONDS = 2


async def introduction(call: Call) -> tuple[Part, ...]:
    names = ", ".join(name for name, clearance in call.clearances.items() if clearance.room)
    about = Text(
        f"I answer questions about your data{f' ({names})' if names else ''} and show the query "
        "behind each answer. I only read: I cannot change anything."
    )
    no_model = () if call.services.model else (Notice(NO_MODEL),)
    return (about, *no_model, *await suggestions(call))


async def suggestions(call: Call, question: str = "") -> tuple[Choices, ...]:
    """The verified questions nearest to `question` that this channel can really ask."""
    named = call.request.source and call.source_called(call.request.source)
    clearances = [
        clearance
        for clearance in call.clearances.values()
        if (clearance.name == named if named else not clearance.configured.embedded)
    ]
    entries = [(c, entry) for c in clearances for entry in await verified_questions(call, c)]
    entries.sort(key=lambda pair: _nearness(question, pair[1]), reverse=True)
    offered: list[str] = []
    with suppress(ThreadqueryError):
        for clearance, entry in entries:
            if clearance.room is None or len(offered) == _OFFERED:
                continue
            slots = await example_values(clearance, entry)
            if isinstance(await clearance.verdict(entry.query, clearance.room, slots), Vetted):
                offered.append(entry.suggestion)
    if not (question or offered):
        offered = await _from_schemas(call, clearances)
    prompt = "The nearest verified questions:" if question else "You could ask:"
    return (Choices(prompt, tuple(offered)),) if offered else ()


async def _from_schemas(call: Call, clearances: list[Clearance]) -> list[str]:
    """Counts of the best connected tables. With no model, they are written as queries."""
    offered: list[str] = []
    for clearance in (c for c in clearances if c.configured.down_until < time.monotonic()):
        if clearance.room is None or len(offered) >= _OFFERED:
            continue
        # A source that is down or slow is no reason for help to be.
        with suppress(ThreadqueryError, TimeoutError):
            async with asyncio.timeout(_SCHEMA_SECONDS):
                await clearance.check_hidden_names()
                schema = await clearance.source.schema(clearance.room)
            links = Counter(end for link in schema.links for end in (link.start, link.end))
            tables = [table for table in schema.tables if table.kind in ("table", "label")]
            tables.sort(key=lambda table: -links[table.name])
            label = f"{clearance.name}: " if len(call.clearances) > 1 else ""
            share = max(1, (_OFFERED - 1) // len(clearances))
            offered += [_counting(call, label, table, schema.dialect) for table in tables[:share]]
    return offered


def _counting(call: Call, label: str, table: Table, dialect: Dialect) -> str:
    if call.services.model:
        return f"{label}How many {' '.join(words(table.bare_name))} records are there?"
    name = table_name(table, dialect)
    query = (
        f"MATCH (n:{name}) RETURN count(n)"
        if dialect == "cypher"
        else f"SELECT COUNT(*) FROM {name}"
    )
    return f"{call.command('query')} {label}{query}"


def _nearness(question: str, entry: VerifiedQuestion) -> float:
    asked = " ".join(terms(question))
    return max(token_set_ratio(asked, " ".join(terms(wording))) for wording in entry.questions)
