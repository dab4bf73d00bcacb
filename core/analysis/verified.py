"""Verified questions: known wordings whose query runs with no call to a model."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from core.analysis.context_file import VerifiedQuestion
from core.analysis.numbers import NUMBER_WORDS
from core.analysis.schema_text import quoted, table_name
from core.analysis.wording import plain, slot_texts
from core.call import Call
from core.catalog import Clearance
from core.cells import Cell, to_text
from memory.records import KeptQuestion
from memory.store import StoreUnavailable

_WHOLE = r"(?:\d{1,3}(?:,\d{3}){1,5}|\d{1,18})"


@dataclass(frozen=True)
class Match:
    clearance: Clearance
    query: str
    parameters: dict[str, Cell]


async def verified_questions(call: Call, clearance: Clearance) -> list[VerifiedQuestion]:
    """Those verified in chat come first, so that a correction beats the context file."""
    name, kept = clearance.name, call.kept_questions
    try:
        if name not in kept:
            kept[name] = await call.services.kept_questions.of(name)
    except StoreUnavailable as error:
        call.trace.lost_memory(error)
    return [*map(_as_entry, kept.get(name, ())), *clearance.configured.context.verified]


async def find_verified(call: Call, question: str, clearances: Iterable[Clearance]) -> Match | None:
    for clearance in clearances:
        for entry in await verified_questions(call, clearance):
            for wording in entry.questions:
                texts = slot_texts(wording, question)
                if texts is not None and (match := await _filled(clearance, entry, texts)):
                    return match
    return None


async def example_values(clearance: Clearance, entry: VerifiedQuestion) -> dict[str, Cell]:
    """A slot with no example gets 1 or NULL, which shows as well whether the query runs."""
    values = {}
    for name, kind in entry.slots.items():
        text = entry.example.get(name, "1" if kind in ("integer", "number") else None)
        values[name] = (
            text if text is None or "." in kind else await _slot_value(clearance, kind, text)
        )
    return values


@lru_cache(maxsize=10_000)
def _as_entry(kept: KeptQuestion) -> VerifiedQuestion:
    return VerifiedQuestion(questions=(kept.question,), query=kept.query)


async def _filled(
    clearance: Clearance, entry: VerifiedQuestion, texts: dict[str, str]
) -> Match | None:
    parameters = {}
    for name, text in texts.items():
        parameters[name] = await _slot_value(clearance, entry.slots[name], text)
        if parameters[name] is None:
            return None
    return Match(clearance, entry.query.strip(), parameters)


async def _slot_value(clearance: Clearance, kind: str, text: str) -> Cell:
    """None if the text is not of the slot's type: "orders from last week" names no customer."""
    match kind:
        case "text":
            return text
        case "integer" | "number" if text.casefold() in NUMBER_WORDS:
            return NUMBER_WORDS[text.casefold()]
        case "integer" | "number" if re.fullmatch(_WHOLE, text):
            return int(text.replace(",", ""))
        case "number" if re.fullmatch(rf"-?{_WHOLE}(?:\.\d+)?", text):
            return float(text.replace(",", ""))
        case "date":
            with suppress(ValueError):
                return date.fromisoformat(text)
        case _ if "." in kind:
            return await _stored_value(clearance, kind, text)
    return None


async def _stored_value(clearance: Clearance, path: str, text: str) -> Cell:
    schema = await clearance.schema()
    name, _, column = path.rpartition(".")
    table = schema.by_name.get(name)
    if table is None or all(known.name != column for known in table.columns):
        return None
    indexed = (await clearance.configured.grounder.values(clearance.asker)).spelled_like(text)
    spellings = [found.value for found in indexed if (found.table, found.column) == (name, column)]
    if len(spellings) == 1:
        return spellings[0]
    # The index is bounded, and holds only text.
    dialect = schema.dialect
    owner, field = table_name(table, dialect), quoted(column, dialect)
    if dialect == "cypher":
        every = f"MATCH (n:{owner}) RETURN DISTINCT n.{field}"
        exact = f"MATCH (n:{owner} {{{field}: $typed}}) RETURN DISTINCT n.{field}"
    else:
        every = f"SELECT DISTINCT {field} FROM {owner}"
        exact = f"{every} WHERE {field} = :typed"
    found = await clearance.source.query(every, clearance.asker)
    if found.truncated:
        found = await clearance.source.query(exact, clearance.asker, {"typed": text})
    alike = [value for (value,) in found.rows if plain(to_text(value)) == plain(text)]
    return text if text in alike else alike[0] if len(alike) == 1 else None
