"""One request on its way through the core: everything that a command or a node may use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import cached_property
from zoneinfo import ZoneInfo

from core.context.audience import RunAudience
from core.context.services import Services
from core.context.sources import SourceAccess
from core.context.trace import Trace
from core.models.chat import (
    NO_MODEL,
    Abilities,
    Completion,
    Message,
    ToolSchema,
    characters_in,
    estimated_tokens,
)
from core.types.errors import AccessDenied, BadInput, IncompleteReply, ModelError, OverBudget
from core.types.reply import Listener, Reply
from core.types.request import Attachment, Download, Request
from core.types.visibility import Visibility
from memory.records import Run, SavedQuestion, UploadedTable
from memory.store import StoreUnavailable
from memory.usage import UsageKey


@dataclass
class RunContext:
    """One request on its way through the core, with all that a command or a node may use."""

    request: Request
    services: Services
    listener: Listener | None = None
    files: Download | None = None
    trace: Trace = field(default_factory=Trace)
    converses: bool = True
    """False for a question that is no turn of the conversation, such as one of a report's."""
    own_timezone: ZoneInfo | None = None
    """The zone that a schedule names for itself. It takes the place of the configured one."""
    uploads: tuple[UploadedTable, ...] = ()
    """The tables of the source `files` here."""
    saved_questions: dict[str, list[SavedQuestion]] = field(default_factory=dict, init=False)
    """By source, read once: a question is matched against them, and then given some as examples."""

    @property
    def options(self) -> Mapping[str, str]:
        return self.request.options

    @property
    def usable_sources(self) -> dict[str, SourceAccess]:
        """The sources of which the asker may see anything."""
        if not self.uploads:
            return self._configured_sources
        return {**self._configured_sources, self.uploads_access.name: self.uploads_access}

    @cached_property
    def uploads_access(self) -> SourceAccess:
        """The source `files`. With no uploads it is not listed, but it can still join others."""
        others = list(self._configured_sources.values())
        return self.services.files.access(self.uploads, others, self.request.channel)

    def use_uploads(self, tables: tuple[UploadedTable, ...]) -> None:
        self.uploads = tables
        vars(self).pop("uploads_access", None)

    def usable_source(self, name: str) -> SourceAccess | None:
        """By the name that a record has for it."""
        is_files = name == self.services.files.name
        return self.uploads_access if is_files else self._configured_sources.get(name)

    @cached_property
    def _configured_sources(self) -> dict[str, SourceAccess]:
        return {
            name: SourceAccess(
                configured,
                asker=audience.asker & configured.visibility,
                channel=audience.channel and audience.channel & configured.visibility,
            )
            for name, configured in self.services.sources.items()
            if (audience := self.services.access.audience(self.request, name))
        }

    def candidates(self) -> list[SourceAccess]:
        """The source that the request names, or else all that the asker may use."""
        if self.request.source is not None:
            return [self.access_to(self.request.source)]
        if not self.usable_sources:
            raise AccessDenied(f"No source is granted here. {self._how_to_grant('…')}")
        return list(self.usable_sources.values())

    def access_to(self, named: str) -> SourceAccess:
        name = named if named == self.services.files.name else self.source_called(named)
        if name is None:
            known = (
                ", ".join(name for name, c in self.usable_sources.items() if c.channel) or "none"
            )
            raise BadInput(f"There is no source named {named}. The sources here: {known}.")
        if (access := self.usable_source(name)) is None:
            raise AccessDenied(f"{name} is not granted here. {self._how_to_grant(name)}")
        return access

    def _how_to_grant(self, source: str) -> str:
        place = "people" if self.request.direct or self.request.outside_user else "channels"
        who = self.request.user if place == "people" else self.request.channel
        table = f'[{place}."{who}"] in threadquery.toml'
        return f'An admin can add sources = ["{source}"] under {table}.'

    def source_called(self, name: str) -> str | None:
        sources = [*self.services.sources, *[self.services.files.name] * bool(self.uploads)]
        matches = (known for known in sources if known.casefold() == name.casefold())
        return name if name in sources else next(matches, None)

    def require_admin(self, action: str) -> None:
        if not self.services.access.is_admin(self.request):
            raise AccessDenied(
                f"Only an admin can {action}. "
                f'One can add "{self.request.user}" to admins in threadquery.toml.'
            )

    def require_person(self) -> None:
        """Call before anything is kept, changed, proposed or confirmed."""
        if self.request.by_agent:
            raise AccessDenied(
                "Over MCP I only read, so I did nothing. A person can do that in chat or in a "
                "shell."
            )

    def reaches(self, channel: str) -> bool:
        """Whether this asker, if an admin, may see and manage what belongs to that channel."""
        here = self.services.platform_of(self.request.channel)
        return not here.is_api or here == self.services.platform_of(channel)

    def command(self, name: str) -> str:
        """A command as it is typed where this request came from."""
        return self.request.command_prefix + name

    @cached_property
    def audience(self) -> RunAudience:
        return RunAudience(is_direct=self.request.direct)

    def look_as_asker(self, access: SourceAccess) -> None:
        """Call before the asker's view of a source goes into a prompt."""
        self.trace.scopes[access.name] = access.asker.fingerprint
        self.audience.look_as_asker(access)

    def show_as_asker(self, access: SourceAccess) -> None:
        """Call before the asker's view of a source goes into the reply."""
        self.trace.scopes[access.name] = access.asker.fingerprint
        self.audience.read(access.name, channel_may_see=not access.exceeds_channel)

    def readers_of(self, access: SourceAccess) -> Visibility:
        """What those who will read the reply may see, as things stand."""
        return access.asker if self.audience.is_private else access.channel or access.asker

    def child(self, request: Request) -> "RunContext":
        """For a question that this run asks by itself. It has its own trace and audience."""
        trace = Trace(at=self.trace.at)
        return RunContext(
            request,
            self.services,
            trace=trace,
            converses=False,
            own_timezone=self.own_timezone,
            uploads=self.uploads,
        )

    @property
    def query_timezone(self) -> ZoneInfo | None:
        """What to give `Source.query`. With none configured, each database keeps its own."""
        rules = self.services.access.channel_rules(self.request)
        of_channel = next((rule.timezone for rule in rules if rule.timezone), None)
        return self.own_timezone or of_channel or self.services.timezone

    @property
    def timezone(self) -> ZoneInfo:
        return self.query_timezone or ZoneInfo("UTC")

    @property
    def wall_clock(self) -> datetime:
        """The time here, without its zone, as a series has its periods."""
        return self.trace.at.astimezone(self.timezone).replace(tzinfo=None)

    @property
    def today(self) -> date:
        return self.wall_clock.date()

    async def progress(self, step: str) -> None:
        if self.listener:
            await self.listener.progress(step)

    async def preview(self, reply: Reply) -> None:
        if self.listener and not self.audience.is_private:
            await self.listener.preview(reply)

    async def download(self, attachment: Attachment, most_bytes: int) -> bytes:
        if self.files is None:
            raise BadInput(f"{attachment.name} cannot be fetched from here. Paste its text.")
        return await self.files(attachment, most_bytes)

    async def abilities(self) -> Abilities:
        if self.services.model is None:
            raise ModelError(NO_MODEL)
        return await self.services.model.abilities()

    def can_afford(self, characters: int) -> bool:
        """Whether the run's budget of tokens allows sending this much more."""
        spent = self.trace.input_tokens + self.trace.output_tokens
        return spent + estimated_tokens(characters) <= self.services.limits.run_tokens

    async def complete(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSchema] = (),
        *,
        may_call: bool = True,
        within_budget: bool = True,
        partial: bool = False,
    ) -> Completion:
        """Call the model. A reply that is cut off is an error, unless `partial` allows it."""
        model, trace = self.services.model, self.trace
        if model is None:
            raise ModelError(NO_MODEL)
        characters = characters_in(messages, tools)
        if within_budget and not self.can_afford(characters):
            raise OverBudget(
                f"This question would go over its budget of {self.services.limits.run_tokens:,} "
                "tokens. Ask something narrower, or have an admin raise limits.run_tokens."
            )
        await self._check_monthly_budget()
        trace.model_calls += 1
        trace.characters_sent += characters
        completion = await model.complete(messages, tools, may_call=may_call)
        trace.input_tokens += completion.input_tokens
        trace.cached_tokens += completion.cached_tokens
        trace.output_tokens += completion.output_tokens
        if completion.cut_off and not partial:
            # Half a query can be a valid one that has lost its filter.
            raise IncompleteReply(
                "The model's reply was cut off at its length limit. "
                "Try again, or have an admin raise model.output_tokens."
            )
        return completion

    async def _check_monthly_budget(self) -> None:
        """Once for each run. One that has begun may finish, since half an answer is wasted."""
        budget = self.services.model_options.monthly_budget
        if budget is None or self.trace.model_calls:
            return
        try:
            spent = await self.services.usage.spent(self.usage_day)
        except StoreUnavailable as error:
            self.trace.lost_memory(error)
            return
        if spent >= budget:
            raise OverBudget(
                "This month's budget for the model is used up (model.monthly_budget). Verified "
                f"questions and {self.command('query')} still work."
            )

    @property
    def usage_day(self) -> date:
        """In one zone for all channels, so that the budget's month is the same everywhere."""
        return self.trace.at.astimezone(self.services.timezone or UTC).date()

    async def add_usage(self, run: Run, amounts: Mapping[str, int]) -> None:
        def kept(name: str) -> str:
            # Where callers make up their names, totals for each name would grow without end.
            platform = self.services.platform_of(name)
            is_made_up = platform.callers_choose_names or self.request.operator
            return f"{platform.name}:*" if is_made_up else name.partition("/")[0]

        sources = [record.source for record in run.queries] or [*run.scopes] or [""]
        about = UsageKey(str(self.usage_day), kept(run.user), kept(run.channel), sources[-1])
        await self.services.usage.add(about, amounts)
