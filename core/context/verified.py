"""Verified questions: known wordings whose query runs with no call to a model."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.grounding.context_file import VerifiedQuestion
from core.grounding.wording import plain, slot_texts
from core.sources.quoting import quoted, table_name, with_literals
from core.sources.source import Vetted
from core.types.cells import Cell, to_text
from core.types.numbers import NUMBER_WORDS
from core.types.words import terms
from memory.records import SavedQuestion
from memory.store import StoreUnavailable

_WHOLE = r"(?:\d{1,3}(?:,\d{3}){1,5}|\d{1,18})"

_MOST_EXAMPLES = 2
_LEAST_OVERLAP = 0.3
_LONGEST_QUERY = 1200


@dataclass(frozen=True)
class VerifiedMatch:
    """A verified question that a message matches, with the values for its slots."""

    access: SourceAccess
    query: str
    parameters: dict[str, Cell]


async def verified_questions(ctx: RunContext, access: SourceAccess) -> list[VerifiedQuestion]:
    """Those verified in chat come first, so that a correction beats the context file."""
    name, kept = access.kept_as, ctx.saved_questions
    try:
        if name not in kept:
            kept[name] = await ctx.services.saved_questions.of(name)
    except StoreUnavailable as error:
        ctx.trace.lost_memory(error)
    return [*map(_as_entry, kept.get(name, ())), *access.configured.context.verified]


async def find_verified(
    ctx: RunContext, question: str, usable_sources: Iterable[SourceAccess]
) -> VerifiedMatch | None:
    for access in usable_sources:
        for entry in await verified_questions(ctx, access):
            for wording in entry.questions:
                texts = slot_texts(wording, question)
                if texts is not None and (match := await _filled(access, entry, texts)):
                    return match
    return None


async def example_values(access: SourceAccess, entry: VerifiedQuestion) -> dict[str, Cell]:
    """A slot with no example gets 1 or NULL, which shows as well whether the query runs."""
    values = {}
    for name, kind in entry.slots.items():
        text = entry.example.get(name, "1" if kind in ("integer", "number") else None)
        values[name] = (
            text if text is None or "." in kind else await _slot_value(access, kind, text)
        )
    return values


@lru_cache(maxsize=10_000)
def _as_entry(kept: SavedQuestion) -> VerifiedQuestion:
    return VerifiedQuestion(questions=(kept.question,), query=kept.query)


async def _filled(
    access: SourceAccess, entry: VerifiedQuestion, texts: dict[str, str]
) -> VerifiedMatch | None:
    parameters = {}
    for name, text in texts.items():
        parameters[name] = await _slot_value(access, entry.slots[name], text)
        if parameters[name] is None:
            return None
    return VerifiedMatch(access, entry.query.strip(), parameters)


async def _slot_value(access: SourceAccess, kind: str, text: str) -> Cell:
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
            return await _stored_value(access, kind, text)
    return None


async def _stored_value(access: SourceAccess, path: str, text: str) -> Cell:
    schema = await access.schema()
    name, _, column = path.rpartition(".")
    table = schema.by_name.get(name)
    if table is None or all(known.name != column for known in table.columns):
        return None
    indexed = (await access.configured.grounder.values(access.asker)).spelled_like(text)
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
    found = await access.source.query(every, access.asker)
    if found.truncated:
        found = await access.source.query(exact, access.asker, {"typed": text})
    alike = [value for (value,) in found.rows if plain(to_text(value)) == plain(text)]
    return text if text in alike else alike[0] if len(alike) == 1 else None


async def similar_examples(ctx: RunContext, access: SourceAccess, question: str) -> list[str]:
    asked = set(terms(question))

    def overlap(entry: VerifiedQuestion) -> float:
        wordings = map(_terms_of, entry.questions)
        return max(len(asked & wording) / (len(asked | wording) or 1) for wording in wordings)

    entries = sorted(await verified_questions(ctx, access), key=overlap, reverse=True)
    examples: list[str] = []
    for entry in entries:
        if len(examples) == _MOST_EXAMPLES or overlap(entry) < _LEAST_OVERLAP:
            break
        values = await example_values(access, entry)
        query = with_literals(entry.query.strip(), values, access.source.dialect)
        # The model may copy from an example, so it must be fit for the channel too.
        verdict = await access.verdict(query, access.channel or access.asker)
        if isinstance(verdict, Vetted) and len(query) <= _LONGEST_QUERY:
            examples.append(f"{entry.suggestion}\n{query}")
    return examples


@lru_cache(maxsize=10_000)
def _terms_of(wording: str) -> frozenset[str]:
    return frozenset(terms(wording))
