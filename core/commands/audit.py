"""`usage` and `runs all`: who asked what, and what it cost. Both are for admins."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal

from core.commands.runs import listing, may_see, steps_of, visible_run
from core.context.directory import Directory
from core.context.run import RunContext
from core.grounding.wording import is_follow_up, plain
from core.types.cells import Cell
from core.types.errors import BadInput
from core.types.reply import Heading, Notice, Part, Table, Text, report_file
from core.types.text import counted, shorten
from memory.records import Run
from memory.usage import COST_UNIT

_TOP_QUESTIONS = 10
# A longer table comes with its CSV anyway.
_ROWS_WITHOUT_CSV = 30
_NOT_SHOWN = "(about data that you may not see)"
_COUNTS = {"questions": "questions", "failed": "failures", "declined": "refusals"}
_COUNTS |= {"thumbs up": "good", "thumbs down": "bad"}


async def runs(ctx: RunContext, argument: str) -> tuple[Part, ...]:
    if argument.casefold() == "all" or (ctx.options and not argument):
        return await _audit(ctx)
    return await steps_of(ctx, await visible_run(ctx, argument)) if argument else await listing(ctx)


async def _audit(ctx: RunContext) -> tuple[Part, ...]:
    ctx.require_admin("list the runs of all channels")
    ctx.audience.read("all channels' runs", channel_may_see=False)
    names, most = await Directory.of(ctx), ctx.services.limits.rows
    wanted = ctx.options.get("person", "").strip("<@>").partition("|")[0].casefold()
    found = [
        run
        for run in await _runs_since(ctx, _since(ctx) or date.min)
        if wanted
        in (
            "",
            *(n.casefold() for n in (run.user, run.user.partition(":")[2], names.name(run.user))),
        )
    ]
    if not found:
        return (Text("There are no such runs."),)
    if len(found) > most:
        ctx.trace.warn(
            "truncated", f"These are the newest {most:,} of {len(found):,} runs (limits.rows)."
        )
    rows = [await _audit_row(ctx, names, run) for run in found[:most]]
    headers = ("run", "when", "who", "person id", "where", "question", "outcome", "tables read")
    table = Table((*headers, "tokens in", "cached tokens", "tokens out", "cost"), tuple(rows))
    hint = Text(f"{ctx.command('runs')} with a run's id shows all of it.")
    return (*_with_csv(ctx, table, "runs"), hint)


async def _audit_row(ctx: RunContext, names: Directory, run: Run) -> tuple[Cell, ...]:
    is_shown = await may_see(ctx, run, as_asker=True, with_rows=False)
    read = {f"{q.source}.{t}" for q in run.queries if q.row_count is not None for t in q.tables}
    return (
        run.id,
        run.at.astimezone(ctx.timezone).replace(microsecond=0, tzinfo=None),
        names.name(run.user),
        run.user,
        "a direct message" if run.channel == run.user else names.name(run.channel),
        run.question if is_shown else _NOT_SHOWN,
        run.outcome,
        ", ".join(sorted(read)) if is_shown else "",
        run.input_tokens - run.cached_tokens,
        run.cached_tokens,
        run.output_tokens,
        run.cost,
    )


async def usage(ctx: RunContext, argument: str) -> tuple[Part, ...]:
    ctx.require_admin("see the usage")
    if argument:
        raise BadInput(f"Write it as: {ctx.command('usage')} --by person --since 2026-01-31")
    ctx.audience.read("all channels' usage", channel_may_see=False)
    since, by = _since(ctx) or ctx.usage_day.replace(day=1), ctx.options.get("by", "day")
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for about, amounts in (await ctx.services.usage.since(since)).items():
        if ctx.reaches(about.channel):
            totals[getattr(about, by)] += amounts
    if not totals:
        return (Text(f"Nothing has been asked since {since}."),)
    names = await Directory.of(ctx)
    order = sorted(totals, key=lambda name: (by != "day" and -totals[name]["questions"], name))
    rows = tuple(
        (
            names.name(name) or "none",
            *[name] * (by in ("person", "channel")),
            *_figures(ctx, totals[name]),
        )
        for name in order
    )
    headers = (by, *["id"] * (by in ("person", "channel")), *_COUNTS)
    table = Table((*headers, "tokens in", "cached tokens", "tokens out", "cost"), rows)
    recent = [run for run in await _runs_since(ctx, since) if run.intent == "query"]
    unverified = [r for r in recent if r.outcome == "answered" and r.queries and not r.verified]
    failed = [run for run in recent if run.outcome not in ("answered", "asked back")]
    return (
        Text(await _headline(ctx, since, sum(totals.values(), Counter()))),
        *_with_csv(ctx, table, f"usage by {by}"),
        *await _most_asked(ctx, "Most asked, and not verified", unverified),
        *await _most_asked(ctx, "Most asked, and not answered", failed),
        *(
            []
            if ctx.services.model_options.price
            else [Notice("For costs, set price under [model].")]
        ),
    )


def _figures(ctx: RunContext, amounts: Counter[str]) -> list[Cell]:
    uncached = amounts["tokens"] - amounts["output"] - amounts["cached"]
    cost = _money(amounts["cost"] * COST_UNIT)
    has_cost = cost or ctx.services.model_options.price
    counts = (amounts[measure] for measure in _COUNTS.values())
    return [*counts, uncached, amounts["cached"], amounts["output"], cost if has_cost else None]


def _money(amount: Decimal) -> Decimal:
    return Decimal(f"{amount.normalize():f}")


async def _headline(ctx: RunContext, since: date, whole: Counter[str]) -> str:
    text = f"Since {since}: {counted(whole['questions'], 'question')}, {whole['tokens']:,} tokens"
    text += f", at a cost of {whole['cost'] * COST_UNIT:,.2f}." if whole["cost"] else "."
    if (budget := ctx.services.model_options.monthly_budget) is not None:
        spent = await ctx.services.usage.spent(ctx.usage_day)
        text += f" This month has used {spent:,.2f} of its budget of {budget:,.2f}."
    return text


async def _most_asked(ctx: RunContext, title: str, asked: Sequence[Run]) -> list[Part]:
    groups = defaultdict(list)
    for run in asked:
        if not is_follow_up(run.question):
            groups[plain(run.question)].append(run)
    rows: list[tuple[Cell, ...]] = []
    for group in sorted(groups.values(), key=len, reverse=True):
        last = group[0]
        if len(rows) < _TOP_QUESTIONS and await may_see(ctx, last, as_asker=True, with_rows=False):
            people = len({run.user for run in group})
            rows.append((shorten(last.question, 200), len(group), people, last.id, last.outcome))
    table = Table(("question", "times", "people", "last run", "outcome"), tuple(rows))
    ctx.trace.listings += [table] * bool(rows)
    return [Heading(title), table] if rows else []


async def _runs_since(ctx: RunContext, since: date) -> list[Run]:
    # The lists are by days in UTC, which begin at another hour.
    earliest = since if since == date.min else since - timedelta(days=1)
    return [
        run
        async for run in ctx.services.runs.audit(earliest, ctx.trace.at)
        if ctx.reaches(run.channel) and run.at.astimezone(ctx.timezone).date() >= since
    ]


def _since(ctx: RunContext) -> date | None:
    if (typed := ctx.options.get("since")) is None:
        return None
    try:
        return date.fromisoformat(f"{typed}-01" if re.fullmatch(r"\d{4}-\d\d", typed) else typed)
    except ValueError:
        raise BadInput(f"--since needs a date like 2026-01-31, not {shorten(typed, 40)}.") from None


def _with_csv(ctx: RunContext, table: Table, name: str) -> tuple[Part, ...]:
    ctx.trace.listings.append(table)
    file = replace(report_file(name, [table]), is_csv=True)
    return (table, file) if len(table.rows) <= _ROWS_WITHOUT_CSV else (table,)
