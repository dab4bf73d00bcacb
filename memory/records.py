"""What is stored, field by field. A change here needs a new `version` and a migration."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

Outcome = Literal["answered", "asked back", "declined", "refused", "failed"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class QueryRecord(Record):
    source: str
    text: str
    parameters: dict[str, JsonValue] = {}
    error: str | None = None
    used: bool = False
    """Its rows are part of the answer."""
    columns: tuple[str, ...] = ()
    rows: tuple[tuple[JsonValue, ...], ...] = ()
    """The first few of `row_count`."""
    row_count: int | None = None
    truncated: bool = False
    milliseconds: int | None = None
    scope: str = ""
    """A fingerprint of what its audience could see."""
    withheld: tuple[str, ...] = ()
    """The hidden columns that were left out of its rows."""


class Turn(Record):
    version: Literal[1] = 1
    at: datetime
    question: str
    source: str
    query: QueryRecord | None = None
    """None if the bot asked back."""
    private: bool = False
    """Asked in a channel, and answered to the asker alone."""
    asked_back: str = ""
    choices: tuple[str, ...] = ()


class KeptQuestion(Record):
    """A question whose query an admin has verified."""

    version: Literal[1] = 1
    id: str
    question: str
    query: str
    by: str
    at: datetime


class PlanStep(Record):
    agent: str
    action: str
    status: Literal["done", "failed"] = "done"


class RelevantTable(Record):
    source: str
    table: str
    reason: str


class Caution(Record):
    kind: str
    message: str


class Run(Record):
    version: Literal[1] = 1
    id: str
    at: datetime
    user: str
    channel: str
    thread: str | None
    private: bool
    question: str
    intent: str
    scopes: dict[str, str]
    """For each source that the run drew on, a fingerprint of what it could see there."""
    plan: tuple[PlanStep, ...]
    relevant: tuple[RelevantTable, ...]
    queries: tuple[QueryRecord, ...]
    warnings: tuple[Caution, ...]
    quality: dict[str, JsonValue] = {}
    verified: bool
    model_calls: int
    characters_sent: int
    input_tokens: int
    output_tokens: int
    milliseconds: int
    outcome: Outcome
    error: str | None
