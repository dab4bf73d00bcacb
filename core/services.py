"""What lasts for the life of the process, and is shared by every run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from core.access import AccessRules
from core.catalog import ConfiguredSource
from core.knowledge.base import Knowledge
from core.knowledge.options import KnowledgeOptions
from core.limits import Limits
from core.models.chat import ChatModel
from core.models.config import ModelOptions
from core.redaction import Redactor
from core.reports.health.options import HealthOptions
from memory.conversations import Conversations
from memory.feedback import Corrections, Usage
from memory.kept_questions import KeptQuestions
from memory.records import Schedule
from memory.runs import Runs
from memory.schedules import Schedules
from memory.store import Store


@dataclass(frozen=True, kw_only=True)
class Services:
    sources: Mapping[str, ConfiguredSource]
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

    @cached_property
    def conversations(self) -> Conversations:
        lifetime = timedelta(days=self.limits.memory_days)
        return Conversations(self.store, turns=self.limits.memory_turns, lifetime=lifetime)

    @cached_property
    def kept_questions(self) -> KeptQuestions:
        return KeptQuestions(self.store)

    @cached_property
    def schedules(self) -> Schedules:
        return Schedules(self.store, self.standing_schedules)

    @cached_property
    def corrections(self) -> Corrections:
        return Corrections(self.store)

    @cached_property
    def usage(self) -> Usage:
        return Usage(self.store)

    @cached_property
    def runs(self) -> Runs:
        lifetime = timedelta(days=self.limits.run_days)
        return Runs(self.store, listed=self.limits.runs_listed, lifetime=lifetime)
