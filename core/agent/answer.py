"""The analyst's last node: the table at once, and then the sentence."""

from core.agent.state import Context, State, Update
from core.analysis.history import remember
from core.analysis.sentence import found_nothing, model_sentence, plain_sentence
from core.call import Call
from core.reply import Notice, Part, Reply, Table, Text
from core.sources.result import Result
from core.text import counted
from core.trace import Attempt


async def answer(state: State, runtime: Context) -> Update:
    call = runtime.context
    attempt = call.trace.attempts[-1]
    query, result = attempt.query, attempt.result
    assert result is not None, "only a query that ran is answered"
    _warn_of_caps(call, result)
    await remember(call, state.question, attempt)

    rows = _row_parts(attempt, result)
    sentence = plain_sentence(query, state.chosen.source.dialect, result)
    if _deserves_summary(call, state, result):
        await call.preview(Reply((*rows, *call.trace.notices, query)))
        sentence = await model_sentence(call, state.question, query, result) or sentence
    return {"parts": (Text(sentence), *rows, query)}


def _deserves_summary(call: Call, state: State, result: Result) -> bool:
    # A call spent on routing comes out of the two that an ordinary question may cost.
    routed = call.trace.model_calls > 1 + state.repairs
    return (
        state.drafted.author == "model"
        and call.services.model_options.share_rows
        and not found_nothing(result)
        and not routed
    )


def _row_parts(attempt: Attempt, result: Result) -> list[Part]:
    parts: list[Part] = [Table(result.columns, result.rows)] if result.rows else []
    if attempt.withheld and result.rows:
        parts.append(Notice("Hidden columns, if there are any, are left out."))
    return parts


def _warn_of_caps(call: Call, result: Result) -> None:
    limits = call.services.limits
    if result.truncated:
        cap = "rows" if len(result.rows) == limits.rows else "result_bytes"
        call.trace.warn(
            "truncated",
            f"The result is cut off after {counted(len(result.rows), 'row')} (limits.{cap}). "
            "Narrow the question to see the rest.",
        )
    if result.shortened:
        call.trace.warn(
            "shortened", f"Long values are cut to {limits.cell_characters:,} characters."
        )
