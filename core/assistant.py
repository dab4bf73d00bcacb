"""The one way in: admit a request, run its command, and record the run, whatever happens."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, replace

from core.call import Call
from core.commands.completion import completions
from core.commands.offers import buttons_for, choices_in, chosen_text
from core.commands.parsing import parse
from core.errors import BadInput, ModelError, Refused, ThreadqueryError
from core.reply import Listener, Notice, Part, Query, Reply
from core.request import Download, Request
from core.services import Services
from core.sources.result import Result
from core.text import counted, printable
from core.trace import Trace, current_run
from memory.records import Run
from memory.store import StoreUnavailable, key

logger = logging.getLogger(__name__)

_COMPLETION_SECONDS = 2
_LOGGED = {"channel", "user", "intent", "outcome", "milliseconds", "model_calls"}
_QUESTIONS = ("query", "own query", "search", "report")


@dataclass(frozen=True)
class Answer:
    reply: Reply
    run: Run
    results: tuple[tuple[Query, Result], ...]
    """In full: the run's record keeps only the first rows."""
    failure: Exception | None = None


class Assistant:
    def __init__(self, services: Services) -> None:
        self._services = services

    async def answer(
        self, request: Request, listener: Listener | None = None, files: Download | None = None
    ) -> Answer:
        """Never raises: a failure is a reply too."""
        # A lone surrogate, as a shell makes of a stray byte, could be neither sent nor stored.
        request = replace(request, text=request.text.encode(errors="replace").decode())
        trace = Trace(at=self._services.clock())
        current_run.set(trace.id)
        call = Call(request, self._services, listener, files, trace)
        try:
            parts = await self._run(call)
        except (ThreadqueryError, StoreUnavailable) as error:
            parts = self._failure(call, error)
        except Exception:
            logger.exception("Run %s failed", trace.id)
            fault = f"Something went wrong on my side. An admin can find run {trace.id} in the log."
            parts = self._failure(call, ThreadqueryError(fault))

        trace.choices = choices_in(parts)
        question = call.request.text.removeprefix("/ask ")[
            : self._services.limits.message_characters
        ]
        if trace.intent == "ingest":
            # A document that is removed must not live on here.
            question = "/ingest"
        kept = replace(request, text=question)
        is_recorded = await self._record(trace, kept)
        run = trace.run(kept)
        logger.info("Run %s", run.outcome, extra={"facts": run.model_dump(include=_LOGGED)})
        buttons = await asyncio.to_thread(buttons_for, trace, parts) if is_recorded else ()
        reply = Reply(
            _with_notices(parts, trace.notices),
            private=trace.private and not trace.is_aside,
            aside=trace.is_aside,
            run_id=trace.id if is_recorded else "",
            buttons=buttons,
            retracts=trace.retracts,
        )
        return Answer(
            reply=reply,
            run=run,
            results=tuple((a.query, a.result) for a in trace.attempts if a.used and a.result),
            failure=trace.failure,
        )

    def turn_away(self, request: Request, error: ThreadqueryError) -> Answer:
        """The reply to a request that is not run at all. It leaves no record."""
        call = Call(request, self._services)
        reply = Reply(self._failure(call, error), aside=request.is_aside)
        return Answer(reply=reply, run=call.trace.run(request), results=(), failure=error)

    async def _record(self, trace: Trace, request: Request) -> bool:
        if trace.is_aside or not trace.is_recorded:
            return False
        is_question = trace.intent in _QUESTIONS and not request.unprompted
        use = {
            "questions": int(is_question),
            "failures": int(is_question and trace.outcome == "failed"),
            "tokens": trace.input_tokens + trace.output_tokens,
        }
        try:
            listed_in = request.user if trace.private else request.channel
            await self._services.runs.record(trace.run(request), listed_in)
            await self._services.usage.add(use)
        except StoreUnavailable as error:
            logger.warning("Run %s was not recorded: %s", trace.id, error)
            trace.lost_memory(error)
            return False
        return True

    async def completions(
        self, request: Request, command: str, field: str, typed: str
    ) -> list[tuple[str, str]]:
        with suppress(ThreadqueryError, StoreUnavailable, TimeoutError):
            self._services.access.admit(request)
            async with asyncio.timeout(_COMPLETION_SECONDS):
                return await completions(Call(request, self._services), command, field, typed)
        return []

    async def _run(self, call: Call) -> tuple[Part, ...]:
        request, limits = call.request, self._services.limits
        call.trace.is_aside = request.is_aside
        await self._pace(request)
        self._services.access.admit(request)
        if request.press and request.is_aside:
            call.request = replace(
                request, text=f"({request.press.action} of {request.press.run_id})"
            )
            # Here, like every command's handler, since it loads the graph.
            from core.commands.buttons import pressed

            return await pressed(call, request.press)
        lead: tuple[Part, ...] = ()
        if request.press:
            request = call.request = replace(request, text=await chosen_text(call, request.press))
            # Nobody else saw the press.
            lead = (Notice(f"Asked: {request.text}"),)
        if len(request.text) > limits.message_characters:
            raise BadInput(
                f"That message is too long: it has {len(request.text):,} characters, and the "
                f"limit is {limits.message_characters:,}. Send a shorter one."
            )
        command, argument, options = parse(call)
        source = options.pop("source", request.source)
        call.request = replace(request, source=source, options={**request.options, **options})
        call.trace.intent = command.name
        if request.attachments and command.name not in ("ask", "ingest", "search"):
            raise BadInput(
                f"{call.command(command.name)} takes no file, so I did nothing. Send it without "
                f"the file, or keep the file first with {call.command('ingest')}."
            )
        return (*lead, *await command.handler(call, argument))

    async def _pace(self, request: Request) -> None:
        if request.operator or request.unprompted or request.held_up:
            return
        allowed = self._services.limits.requests_per_minute
        # A store that is down is reported where the run needs it.
        with suppress(StoreUnavailable):
            if await self._services.store.count(key("pace", request.user), 60) > allowed:
                raise Refused(
                    f"You have reached the rate limit of {counted(allowed, 'request')} a minute. "
                    "Try again in a minute."
                )

    def _failure(self, call: Call, error: Exception) -> tuple[Part, ...]:
        trace = call.trace
        trace.failure = error
        trace.outcome = "refused" if isinstance(error, Refused | BadInput) else "failed"
        trace.error = printable(self._services.redact(str(error)))
        if isinstance(error, ModelError) and not (trace.attempts or trace.warnings):
            # Nothing of any source is in this reply.
            trace.private = False
        return (Notice(trace.error, "error"), *(attempt.query for attempt in trace.attempts[-1:]))


def _with_notices(parts: tuple[Part, ...], notices: tuple[Notice, ...]) -> tuple[Part, ...]:
    """Warnings stand above the queries, next to the rows that they are about."""
    end = len(parts)
    while end and isinstance(parts[end - 1], Query):
        end -= 1
    return (*parts[:end], *notices, *parts[end:])
