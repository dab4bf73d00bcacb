"""What lasts for the life of the process, and is shared by every run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from core.context.files import ChannelFiles
from core.context.sources import ConfiguredSource
from core.documents.library import Knowledge
from core.models.chat import ChatModel
from core.tables.library import TableLibrary
from core.types.access import AccessRules
from core.types.errors import Redactor
from core.types.options import HealthOptions, KnowledgeOptions, Limits, ModelOptions
from core.types.request import Platform
from memory.records import Schedule
from memory.repositories import (
    Conversations,
    Corrections,
    Names,
    Runs,
    SavedQuestions,
    Schedules,
    TaughtNotes,
)
from memory.store import Store
from memory.usage import Usage


@dataclass(frozen=True, kw_only=True)
class Services:
    """The sources, stores, model and settings that every run shares."""

    sources: Mapping[str, ConfiguredSource]
    platforms: tuple[Platform, ...]
    store: Store
    knowledge: Knowledge
    knowledge_options: KnowledgeOptions = field(default_factory=KnowledgeOptions)
    model: ChatModel | None = None
    model_options: ModelOptions = field(default_factory=ModelOptions)
    access: AccessRules = field(default_factory=AccessRules)
    limits: Limits = field(default_factory=Limits)
    timezone: ZoneInfo | None = None
    health_options: HealthOptions = field(default_factory=HealthOptions)
    standing_schedules: tuple[Schedule, ...] = ()
    clock: Callable[[], datetime] = field(default=lambda: datetime.now(UTC))
    redact: Redactor = field(default_factory=Redactor)

    def platform_of(self, channel: str) -> Platform:
        name = channel.partition(":")[0]
        return next((each for each in self.platforms if each.name == name), Platform(name))

    @cached_property
    def files(self) -> ChannelFiles:
        return ChannelFiles(
            TableLibrary(self.store, self.knowledge_options), self.sources, self.limits
        )

    @cached_property
    def conversations(self) -> Conversations:
        lifetime = timedelta(days=self.limits.memory_days)
        return Conversations(self.store, turns=self.limits.memory_turns, lifetime=lifetime)

    @cached_property
    def saved_questions(self) -> SavedQuestions:
        return SavedQuestions(self.store)

    @cached_property
    def schedules(self) -> Schedules:
        return Schedules(self.store, self.standing_schedules)

    @cached_property
    def corrections(self) -> Corrections:
        return Corrections(self.store)

    @cached_property
    def taught_notes(self) -> TaughtNotes:
        return TaughtNotes(self.store)

    @cached_property
    def names(self) -> Names:
        return Names(self.store)

    @cached_property
    def usage(self) -> Usage:
        return Usage(self.store)

    @cached_property
    def runs(self) -> Runs:
        lifetime = timedelta(days=self.limits.run_days)
        return Runs(self.store, listed=self.limits.runs_listed, lifetime=lifetime)
