"""The runs of HTTP channels, as far as today's rules let their threads see them."""

import asyncio
from datetime import timedelta
from typing import Literal

from bot.adapters.http.callers import request_from, thread_of
from bot.render.markdown import to_markdown
from bot.render.summary import kept_summary
from core.assistant import Answer
from core.call import Call
from core.commands.runs import visible_run
from core.commands.steps import steps_of
from core.errors import BadInput
from core.reply import Quote, Reply
from core.services import Services
from memory.records import Record
from memory.store import key

# A list of their own: in that of all runs, a busy Slack would crowd these out.
_LISTING = key("http", "runs")
_OUTPUT_CHARACTERS = 20_000


class _Output(Record):
    version: Literal[1] = 1
    markdown: str


class KeptRuns:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._store = services.store
        self._seconds = timedelta(days=services.limits.run_days).total_seconds()

    async def note(self, answer: Answer) -> None:
        reply, run = answer.reply, answer.run
        if not reply.run_id:
            return
        await self._store.append(_LISTING, run.id, self._services.limits.runs_listed, self._seconds)
        # Other replies hold what no scope vouches for, such as words of a document since removed.
        has_quotes = any(isinstance(part, Quote) for part in reply.parts)
        if run.intent in ("query", "own query") and not has_quotes:
            markdown = await asyncio.to_thread(to_markdown, reply)
            if len(markdown) <= _OUTPUT_CHARACTERS:
                output = _Output(markdown=markdown).model_dump_json()
                await self._store.put(key("http", "output", run.id), output, self._seconds)

    async def get(self, run_id: str) -> dict[str, object] | None:
        run = await self._services.runs.get(run_id.casefold())
        if run is None or (thread_id := thread_of(run.channel)) is None:
            return None
        call = Call(request_from(thread_id), self._services)
        try:
            steps = steps_of(call, await visible_run(call, run.id))
        except BadInput:
            return None
        if other_rules := tuple(call.trace.warnings):
            # Its reasons, its error and its sentence may name what is hidden by now.
            error = run.error and f"Its outcome: {run.outcome}."
            run = run.model_copy(
                update={"plan": (), "quality": {}, "warnings": other_rules, "error": error}
            )
        elif stored := await self._store.get(key("http", "output", run.id)):
            return kept_summary(run, _Output.model_validate_json(stored).markdown)
        return kept_summary(run, await asyncio.to_thread(to_markdown, Reply(steps)))

    async def newest(self, count: int) -> list[dict[str, object]]:
        found: list[dict[str, object]] = []
        # A delivery that was tried again is listed twice.
        for run_id in dict.fromkeys(reversed(await self._store.items(_LISTING))):
            if len(found) == count:
                break
            if run := await self.get(run_id):
                found.append(run)
        return found
