"""What a run notes as it goes, to become its record."""

import json
import secrets
import time
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal

from pydantic import JsonValue

from core.sources.result import Result
from core.sources.source import Vetted
from core.types.cells import to_json
from core.types.reply import Notice, Part, Query, Table
from core.types.request import Request
from memory.records import (
    Origin,
    Outcome,
    PlanStep,
    QueryRecord,
    RelevantTable,
    Run,
    RunWarning,
    TaughtNote,
)

QUESTION_INTENTS = ("query", "own query", "search", "report", "why")

_STORED_ROWS = 100
_STORED_CHARACTERS = 20_000

current_run: ContextVar[str | None] = ContextVar("current_run", default=None)
"""For the log: the id of the run that this task is on, or has last finished."""


@dataclass
class Attempt:
    """One query that the run tried."""

    query: Query
    scope: str
    vetted: Vetted | None = None
    result: Result | None = None
    error: str | None = None
    used: bool = False
    """Its rows are part of the answer, and no later attempt replaced them."""

    def record(self, rows: int = _STORED_ROWS) -> QueryRecord:
        vetted = self.vetted or Vetted("")
        record = QueryRecord(
            source=self.query.source,
            text=self.query.text,
            parameters={name: to_json(value) for name, value in self.query.parameters},
            error=self.error,
            used=self.used,
            scope=self.scope,
            withheld=tuple(sorted(vetted.withheld)),
            limits=tuple(limit.digest for limit in vetted.limits),
            tables=tuple(sorted(vetted.tables)),
        )
        if self.result is None:
            return record
        kept, size = [], 0
        for row in self.result.rows[:rows]:
            stored = tuple(map(to_json, row))
            size += len(json.dumps(stored))
            if size > _STORED_CHARACTERS:
                break
            kept.append(stored)
        return record.model_copy(
            update={
                "columns": self.result.columns,
                "rows": tuple(kept),
                "row_count": self.result.row_count,
                "truncated": self.result.cut_off,
                "milliseconds": round(self.result.seconds * 1000),
            }
        )


@dataclass
class Trace:
    """What a run has done so far. It becomes the run's record."""

    id: str = field(default_factory=lambda: secrets.token_hex(6))
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    started: float = field(default_factory=time.perf_counter)
    intent: str = "unknown"
    outcome: Outcome = "answered"
    error: str | None = None
    failure: Exception | None = None
    is_ephemeral: bool = False
    is_recorded: bool = True
    origin: Origin | None = None
    retracts: str = ""
    choices: tuple[str, ...] = ()
    scopes: dict[str, str] = field(default_factory=dict)
    plan: list[PlanStep] = field(default_factory=list)
    relevant: list[RelevantTable] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    lead: list[Part] = field(default_factory=list)
    """What has been done already. The reply starts with it, even if the run then fails."""
    listings: list[Table] = field(default_factory=list)
    """The product's own tables, such as the audit, whose rows a program gets too."""
    notes: list[TaughtNote] = field(default_factory=list)
    """What was taught in chat, and given to the model for this question."""
    warnings: list[RunWarning] = field(default_factory=list)
    quality: dict[str, JsonValue] = field(default_factory=dict)
    extras: dict[str, JsonValue] = field(default_factory=dict)
    model_calls: int = 0
    characters_sent: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: Decimal | None = None

    def did(self, agent: str, action: str) -> None:
        self.plan.append(PlanStep(agent=agent, action=action))

    def failed(self, agent: str, action: str) -> None:
        self.plan.append(PlanStep(agent=agent, action=action, status="failed"))

    def warn(self, kind: str, message: str) -> None:
        warning = RunWarning(kind=kind, message=message)
        if warning not in self.warnings:
            self.warnings.append(warning)

    def lost_memory(self, error: Exception) -> None:
        """Said once, however many reads and writes fail."""
        if self.error != str(error) and all(c.kind != "memory" for c in self.warnings):
            self.warn("memory", f"My memory is down: no earlier turns, and no record. {error}")

    def absorb(self, part: "Trace") -> None:
        """Take over the record of a question that this run asked. Its warnings stay with it."""
        self.scopes |= part.scopes
        self.plan += part.plan
        self.relevant += part.relevant
        self.attempts += part.attempts
        self.absorb_costs(part)

    def absorb_costs(self, part: "Trace") -> None:
        self.model_calls += part.model_calls
        self.characters_sent += part.characters_sent
        self.input_tokens += part.input_tokens
        self.cached_tokens += part.cached_tokens
        self.output_tokens += part.output_tokens

    @property
    def notices(self) -> tuple[Notice, ...]:
        return tuple(Notice(warning.message, "warning") for warning in self.warnings)

    def record(self, request: Request, *, private: bool) -> Run:
        return Run(
            id=self.id,
            at=self.at,
            user=request.user,
            channel=request.channel,
            thread=request.thread,
            private=private,
            question=request.text,
            intent=self.intent,
            scopes=self.scopes,
            plan=tuple(self.plan),
            relevant=tuple(self.relevant),
            queries=tuple(attempt.record() for attempt in self.attempts),
            warnings=tuple(self.warnings),
            origin=self.origin,
            choices=self.choices,
            quality=self.quality,
            extras=self.extras,
            verified=any(a.query.verified and a.used for a in self.attempts),
            model_calls=self.model_calls,
            characters_sent=self.characters_sent,
            input_tokens=self.input_tokens,
            cached_tokens=self.cached_tokens,
            output_tokens=self.output_tokens,
            cost=self.cost,
            milliseconds=round((time.perf_counter() - self.started) * 1000),
            outcome=self.outcome,
            error=self.error,
        )
