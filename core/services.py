"""What lasts for the life of the process, and is shared by every run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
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
from memory.conversations import Conversations
from memory.kept_questions import KeptQuestions
from memory.runs import Runs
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
    timezone: ZoneInfo = field(default_factory=lambda: ZoneInfo("UTC"))
    redact: Redactor = field(default_factory=Redactor)

    @cached_property
    def conversations(self) -> Conversations:
        lifetime = timedelta(days=self.limits.memory_days)
        return Conversations(self.store, turns=self.limits.memory_turns, lifetime=lifetime)

    @cached_property
    def kept_questions(self) -> KeptQuestions:
        return KeptQuestions(self.store)

    @cached_property
    def runs(self) -> Runs:
        lifetime = timedelta(days=self.limits.run_days)
        return Runs(self.store, listed=self.limits.runs_listed, lifetime=lifetime)
