"""Questions about a change: how one is recognised, and the node that explains it."""

import re
from collections.abc import Sequence
from contextlib import suppress

from core.agent.definitions import definition_notices
from core.agent.history import as_result, remember_query
from core.agent.state import State, Update
from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.context.verified import VerifiedMatch, find_verified
from core.reports.change.periods import compared_periods, speaks_of_change, without_change_words
from core.reports.series import read_series
from core.tools.change import explain
from core.types.errors import BadInput
from core.types.reply import Heading, Query
from core.types.words import STOP_WORDS, terms, words
from memory.records import Turn

_WHY = re.compile(
    r"\W*(?:(?:and|but|so|ok|okay)\W+)?(?:(?:can|could) you )?(?:why|how come|explain(?: why)?"
    r"|what (?:drove|caused|explains|accounts for|is behind|['’]s behind|is driving))\b",
    re.IGNORECASE,
)
_FILLERS = frozenset(
    [
        "happen",
        "happened",
        "much",
        "suddenly",
        "unusual",
        "unusually",
        "go",
        "went",
        "compared",
        "vs",
        "versus",
        "than",
        "since",
    ]
)


def asks_why(question: str, turns: Sequence[Turn], ctx: RunContext) -> bool:
    """A bare "why?" counts after a series."""
    if not _WHY.match(question):
        return False
    is_bare = "explain" not in question.casefold() and last_series(question, turns, ctx) is not None
    return speaks_of_change(question) or is_bare


def measure_in(question: str) -> str:
    """What is left of "why did revenue drop in May?"."""
    rest = words(without_change_words(_WHY.sub("", question, count=1)))
    return " ".join(word for word in rest if word not in STOP_WORDS | _FILLERS)


def last_series(question: str, turns: Sequence[Turn], ctx: RunContext) -> Turn | None:
    """The last answer, if it is a series of what the question is about, with its periods."""
    if not (turns and (record := turns[-1].query)):
        return None
    if (
        terms(measure_in(question)).keys()
        - terms(" ".join([turns[-1].question, *record.columns])).keys()
    ):
        return None
    with suppress(BadInput):
        result = as_result(record)
        series = read_series(result.columns, result.rows)
        periods = compared_periods(series, question, ctx.wall_clock)
        if result.truncated or set(periods) <= series.values.keys():
            return turns[-1]
    return None


async def verified_series(
    ctx: RunContext, question: str, sources: Sequence[SourceAccess], units: Sequence[str]
) -> VerifiedMatch | None:
    """Such as "revenue by month" for "why did revenue drop in May?"."""
    named = [unit for unit in ("day", "week", "month", "quarter") if unit in question.casefold()]
    for unit in named[:1] or units:
        for wording in (f"{measure_in(question)} {link} {unit}" for link in ("by", "per")):
            if match := await find_verified(ctx, wording, sources):
                return match
    return None


async def explain_answer(state: State, ctx: RunContext) -> Update:
    """If the model has not called `explain_change`, its query is taken as the series."""
    explanation, further = state.explanation, state.done
    if explanation is None:
        try:
            explanation, further = await explain(ctx, state.done[-1], state.question), []
        except BadInput as error:
            if state.own_query:
                raise
            ctx.trace.warn("not-explained", f"I could not work out what accounts for it. {error}")
            return {"purpose": None}
    ctx.trace.intent, ctx.trace.origin = "why", None
    series = explanation.series
    await remember_query(ctx, state.question, series.attempt, series.draft.written)
    shown = [part for part in explanation.parts if not isinstance(part, Query)]
    queries = [part for part in explanation.parts if isinstance(part, Query)]
    parts = (*shown, *await definition_notices(ctx, series), *queries)
    if further:
        return {"purpose": None, "explanation": None, "lead": (*parts, Heading("Looking further"))}
    return {"parts": parts}
