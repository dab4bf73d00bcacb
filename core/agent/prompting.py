"""The messages that ask a model for a query."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from core.agent.history import as_messages
from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.context.verified import similar_examples
from core.grounding.audience_index import Grounding
from core.grounding.schema_text import DIALECT_NAMES, schema_text
from core.models.chat import Message
from core.models.prompts import prompt
from core.sources.result import Result
from core.types.cells import Cell, to_json
from core.types.errors import Refused
from core.types.reply import Quote
from core.types.schema import Language
from core.types.text import counted, one_line, shorten
from core.types.words import terms
from memory.records import RelevantTable, Turn

MOST_STEPS = 3
_MOST_PASSED_VALUES = 500
_SAMPLE_ROWS = 3
_STEP_LINE = re.compile(r"^\W*\d+[.)]\W*([\w-]+)[`*]*:\W*(\w.*)$", re.MULTILINE)

VERIFIED_EXAMPLES = "Verified examples:"


@dataclass(frozen=True)
class Step:
    """One part of a question, to be answered on one source."""

    access: SourceAccess
    task: str


def steps_in(reply: str, question: str, usable_sources: Sequence[SourceAccess]) -> list[Step]:
    """A model's numbered plan or, failing that, the first source that it names."""
    by_name = {access.name.casefold(): access for access in usable_sources}
    lines = _STEP_LINE.findall(reply)
    if len(lines) > 1 and all(name.casefold() in by_name for name, _ in lines):
        if len(lines) > MOST_STEPS:
            raise Refused(f"That takes {len(lines)} steps, and I take {MOST_STEPS}. Ask in parts.")
        return [Step(by_name[name.casefold()], task.strip()) for name, task in lines]
    named = (by_name[word] for word in re.findall(r"[\w-]+", reply.casefold()) if word in by_name)
    return [Step(access, question) for access in named][:1]


def passed_values(results: Sequence[Result]) -> dict[str, Cell]:
    """Each column of the earlier steps as a list, under a parameter's name."""
    return {
        _parameter(number, column): list(
            {repr(row[index]): row[index] for row in result.rows if row[index] is not None}.values()
        )
        for number, result in enumerate(results, start=1)
        for index, column in enumerate(result.columns)
    }


def check_passable(result: Result) -> None:
    if result.truncated or len(result.rows) > _MOST_PASSED_VALUES:
        raise Refused(
            f"A step found more than the {_MOST_PASSED_VALUES} rows that I can carry to the next "
            "source. Narrow that part of the question."
        )


def step_request(
    task: str, results: Sequence[Result], language: Language, *, share_rows: bool
) -> str:
    """The model names the earlier rows and does not retype them, so none is lost or misspelt."""
    lists = []
    for number, result in enumerate(results, start=1):
        for index, column in enumerate(result.columns):
            name = _parameter(number, column)
            sample = [to_json(row[index]) for row in result.rows[:_SAMPLE_ROWS]]
            like = f" (values like {shorten(json.dumps(sample), 120)})" if share_rows else ""
            lists.append(f"IN ${name}{like}" if language == "cypher" else f"IN (:{name}){like}")
    return prompt("later_step", task=task, lists="\n".join(lists))


def _parameter(step: int, column: str) -> str:
    return f"step{step}_{re.sub(r'[^A-Za-z0-9]+', '_', column).strip('_')}"


async def opening_messages(
    ctx: RunContext,
    steps: Sequence[Step],
    turns: list[Turn],
    earlier: Sequence[Result],
    background: Sequence[Quote],
) -> list[Message]:
    """The messages that ask for the query of the first of `steps`."""
    access, task = steps[0].access, steps[0].task
    options = ctx.services.model_options
    turns = [t for t in turns if t.query is None or t.query.source == access.name]
    grounding = await _ground(ctx, access, task, turns[-1] if turns else None)
    examples = await similar_examples(ctx, access, task) if options.share_rows else []
    system = prompt(
        "write_query",
        dialect=DIALECT_NAMES[grounding.schema.dialect],
        language=access.language,
        today=f"{ctx.today:%A, %Y-%m-%d}",
        timezone=await _timezone_rule(ctx, access),
        specialists=prompt("specialists"),
        style=prompt(f"style_{access.language}"),
    )
    if earlier:
        task = step_request(task, earlier, access.language, share_rows=options.share_rows)
    if len(steps) > 1:
        task = prompt("earlier_step", task=task, following=steps[1].task)
    # A small model heeds what stands next to the question, and a server caches what never changes.
    facts = [schema_text(grounding, options.schema_characters, values=options.share_rows)]
    facts += [VERIFIED_EXAMPLES, *examples] if examples else []
    if background:
        passages = "\n".join(one_line(quote.text) for quote in background)
        facts.append(prompt("from_documents", passages=passages))
    ctx.audience.look_as_asker(access, await _private_words(ctx, access, steps[0].task, facts[0]))
    request = prompt("ask", schema="\n".join(facts), question=task)
    dialect = grounding.schema.dialect
    return [
        ("system", system),
        *as_messages(turns, request, dialect, share_rows=options.share_rows),
    ]


async def _timezone_rule(ctx: RunContext, access: SourceAccess) -> str:
    if ctx.query_timezone is None:
        return ""
    source, zone = access.source, ctx.query_timezone.key
    return " " + prompt(f"timezone_{source.dialect}", zone=zone, own=await source.own_timezone())


async def _private_words(
    ctx: RunContext, access: SourceAccess, task: str, facts: str
) -> frozenset[str]:
    """The words in `facts` that the channel's view of the source lacks."""
    if access.channel is None or not access.exceeds_channel:
        return frozenset()
    options = ctx.services.model_options
    public = await access.configured.grounder.ground(task, access.channel)
    names = (f"{t.name} {c.name} {c.type}" for t in public.schema.tables for c in t.columns)
    shown = schema_text(public, options.schema_characters, values=options.share_rows)
    return frozenset(terms(facts).keys() - terms(" ".join([task, shown, *names])).keys())


async def _ground(ctx: RunContext, access: SourceAccess, task: str, last: Turn | None) -> Grounding:
    schema = await access.schema()
    last_query = last.query.text if last and last.query else ""
    used = [
        table.name
        for table in schema.tables
        if table.bare_name in last_query
        and re.search(rf"(?<![\w.]){re.escape(table.name)}(?!\w)", last_query)
    ]
    # The answer to a question back says little by itself.
    subject = f"{last.question} {task}" if last and last.query is None else task
    grounding = await access.configured.grounder.ground(subject, access.asker, used)
    ctx.trace.relevant += [
        RelevantTable(source=access.name, table=table, reason=reason)
        for table, reason in grounding.tables.items()
    ]
    for notice in grounding.notices:
        ctx.trace.warn("grounding", notice)
    ctx.trace.did("analyst", f"choose the schema: {counted(len(grounding.tables), 'table')}")
    return grounding
