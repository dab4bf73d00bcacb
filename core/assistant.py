"""The one way in: admit a request, run its command, and record the run, whatever happens."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, replace

from core.commands.completion import completions
from core.commands.parsing import buttons_for, choices_in, chosen_text, parse
from core.context.documents import find_uploads
from core.context.run import RunContext
from core.context.services import Services
from core.context.trace import QUESTION_INTENTS, Trace, current_run
from core.sources.result import Result
from core.types.errors import BadInput, ModelError, Refused, ThreadqueryError
from core.types.reply import Chart, File, Listener, Notice, Part, Query, Reply, Table
from core.types.request import Download, Request
from core.types.text import counted, printable
from memory.records import Run
from memory.store import StoreUnavailable, key
from memory.usage import COST_UNIT

logger = logging.getLogger(__name__)

_COMPLETION_SECONDS = 2
_LOGGED = {"channel", "user", "intent", "outcome", "milliseconds", "model_calls"}


@dataclass(frozen=True)
class Answer:
    """A reply, with the run's record and its full results for callers that are programs."""

    reply: Reply
    run: Run
    results: tuple[tuple[Query, Result], ...]
    """In full: the run's record keeps only the first rows."""
    failure: Exception | None = None
    listings: tuple[Table, ...] = ()


class Assistant:
    """Answers requests. Adapters use nothing else of the core."""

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
        ctx = RunContext(request, self._services, listener, files, trace)
        try:
            parts = await self._run(ctx)
        except (ThreadqueryError, StoreUnavailable) as error:
            parts = self._failure(ctx, error)
        except Exception:
            logger.exception("Run %s failed", trace.id)
            fault = f"Something went wrong on my side. An admin can find run {trace.id} in the log."
            parts = self._failure(ctx, ThreadqueryError(fault))
        finally:
            await self._services.files.end_run(trace.id)

        trace.choices = choices_in(parts)
        question = ctx.request.text.removeprefix("/ask ")[
            : self._services.limits.message_characters
        ]
        if trace.intent == "ingest":
            # A document that is removed must not live on here.
            question = "/ingest"
        kept = replace(request, text=question)
        is_recorded = await self._record(ctx, kept)
        is_private = ctx.audience.is_private
        run = trace.record(kept, private=is_private)
        logger.info("Run %s", run.outcome, extra={"facts": run.model_dump(include=_LOGGED)})
        buttons = await asyncio.to_thread(buttons_for, trace, parts) if is_recorded else ()
        reply = Reply(
            (*trace.lead, *_with_notices(parts, trace.notices)),
            private=is_private and not trace.is_ephemeral,
            aside=trace.is_ephemeral,
            run_id=trace.id if is_recorded else "",
            buttons=buttons,
            retracts=trace.retracts,
        )
        return Answer(
            reply=reply,
            run=run,
            results=tuple((a.query, a.result) for a in trace.attempts if a.used and a.result),
            failure=trace.failure,
            listings=tuple(trace.listings),
        )

    def reject(self, request: Request, error: ThreadqueryError) -> Answer:
        """The reply to a request that is not run at all. It leaves no record."""
        ctx = RunContext(request, self._services)
        reply = Reply(self._failure(ctx, error), aside=request.is_ephemeral)
        return Answer(
            reply=reply, run=ctx.trace.record(request, private=False), results=(), failure=error
        )

    async def _record(self, ctx: RunContext, request: Request) -> bool:
        trace, is_private = ctx.trace, ctx.audience.is_private
        if price := self._services.model_options.price:
            trace.cost = price.of(trace.input_tokens, trace.cached_tokens, trace.output_tokens)
        if trace.is_ephemeral or not trace.is_recorded:
            return False
        run = trace.record(request, private=is_private)
        is_question = trace.intent in QUESTION_INTENTS and not request.unprompted
        use = {
            "questions": int(is_question),
            "failures": int(is_question and trace.outcome == "failed"),
            "refusals": int(is_question and trace.outcome in ("refused", "declined")),
            "tokens": trace.input_tokens + trace.output_tokens,
            "cached": trace.cached_tokens,
            "output": trace.output_tokens,
            "cost": round((trace.cost or 0) / COST_UNIT),
        }
        try:
            await self._services.runs.record(run, request.user if is_private else request.channel)
            await ctx.add_usage(run, use)
            await self._services.names.note(request.user, request.user_name)
            await self._services.names.note(request.channel, request.channel_name)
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
                ctx = RunContext(request, self._services)
                await find_uploads(ctx)
                return await completions(ctx, command, field, typed)
        return []

    async def suggestions(self, request: Request) -> tuple[str, ...]:
        """Questions that could be asked there. It is no run, and leaves no record."""
        from core.agent.suggestions import suggestions

        with suppress(ThreadqueryError, StoreUnavailable):
            self._services.access.admit(request)
            ctx = RunContext(request, self._services)
            await find_uploads(ctx)
            return choices_in(await suggestions(ctx))
        return ()

    async def _run(self, ctx: RunContext) -> tuple[Part, ...]:
        request, limits = ctx.request, self._services.limits
        ctx.trace.is_ephemeral = request.is_ephemeral
        await self._check_rate_limit(request)
        self._services.access.admit(request)
        await find_uploads(ctx)
        if request.tool:
            # Here, like every command's handler, since it loads the tools.
            from core.commands.tool_use import use_tool

            return await use_tool(ctx, request.tool)
        if request.press and request.is_ephemeral:
            ctx.request = replace(
                request, text=f"({request.press.action} of {request.press.run_id})"
            )
            # Here, like every command's handler, since it loads the graph.
            from core.commands.buttons import pressed

            return await pressed(ctx, request.press)
        if request.press:
            request = ctx.request = replace(request, text=await chosen_text(ctx, request.press))
            # Nobody else saw the press.
            ctx.trace.lead.append(Notice(f"Asked: {request.text}"))
        if len(request.text) > limits.message_characters:
            raise BadInput(
                f"That message is too long: it has {len(request.text):,} characters, and the "
                f"limit is {limits.message_characters:,}. Send a shorter one."
            )
        command, argument, options = parse(ctx)
        source = options.pop("source", request.source)
        ctx.request = replace(request, source=source, options={**request.options, **options})
        ctx.trace.intent = command.name
        if not command.for_agents:
            ctx.require_person()
        if request.attachments and command.name not in ("ask", "ingest", "search"):
            raise BadInput(
                f"{ctx.command(command.name)} takes no file, so I did nothing. Send it without "
                f"the file, or keep the file first with {ctx.command('ingest')}."
            )
        return await command.handler(ctx, argument)

    async def _check_rate_limit(self, request: Request) -> None:
        if request.operator or request.unprompted or request.delayed:
            return
        allowed = self._services.limits.requests_per_minute
        # A whole team may share the chat page's one identity.
        asker = request.channel if request.on_page else request.user
        # A store that is down is reported where the run needs it.
        with suppress(StoreUnavailable):
            if await self._services.store.count(key("pace", asker), 60) > allowed:
                raise Refused(
                    f"You have reached the rate limit of {counted(allowed, 'request')} a minute. "
                    "Try again in a minute."
                )

    def _failure(self, ctx: RunContext, error: Exception) -> tuple[Part, ...]:
        trace = ctx.trace
        trace.failure = error
        trace.outcome = "refused" if isinstance(error, Refused | BadInput) else "failed"
        trace.error = printable(self._services.redact(str(error)))
        if isinstance(error, StoreUnavailable):
            # The error says it already.
            trace.warnings[:] = [each for each in trace.warnings if each.kind != "memory"]
        # A model's failure says nothing of any source.
        if trace.attempts or not isinstance(error, ModelError):
            ctx.audience.use_unvetted_text()
        return (Notice(trace.error, "error"), *(attempt.query for attempt in trace.attempts[-1:]))


def _with_notices(parts: tuple[Part, ...], notices: tuple[Notice, ...]) -> tuple[Part, ...]:
    """Warnings stand above the queries, next to the rows that they are about."""
    end = len(parts)
    last = max((n for n, part in enumerate(parts, start=1) if isinstance(part, Query)), default=0)
    if last and not any(isinstance(part, Table | Chart | File) for part in parts[last:]):
        end = last
    while end and isinstance(parts[end - 1], Query):
        end -= 1
    return (*parts[:end], *notices, *parts[end:])
