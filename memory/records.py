"""What is stored, field by field. A change here needs a new `version` and a migration."""

from datetime import datetime
from decimal import Decimal
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, JsonValue

Picture = Literal["any", "line", "bar", "pie", "network"]
Sensitivity = Literal["low", "normal", "high"]
Outcome = Literal["answered", "asked back", "declined", "refused", "failed"]


class Record(BaseModel):
    """The base of everything that is stored."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class QueryRecord(Record):
    """A query that a run tried, with its first rows."""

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
    limits: tuple[str, ...] = ()
    """A digest of each row rule that it ran under."""
    tables: tuple[str, ...] = ()


class Turn(Record):
    """One question of a conversation, with the query or the question back that it got."""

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


class SavedQuestion(Record):
    """A question whose query an admin has verified."""

    version: Literal[1] = 1
    id: str
    question: str
    query: str
    by: str
    at: datetime


class PlanStep(Record):
    """One thing that a run did."""

    agent: str
    action: str
    status: Literal["done", "failed"] = "done"


class RelevantTable(Record):
    """A table that a run showed the model, and why."""

    source: str
    table: str
    reason: str


class RunWarning(Record):
    """A warning that a reply carried."""

    kind: str
    message: str


class Origin(Record):
    """What was asked for, so that it can be scheduled."""

    subject: str
    at: datetime
    questions: tuple[str, ...] = ()
    """The words that its query came from, newest first. A person's own query has none."""
    source: str | None = None
    picture: Picture | None = None


class Run(Record):
    """The record of one request and what became of it."""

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
    warnings: tuple[RunWarning, ...]
    quality: dict[str, JsonValue] = {}
    extras: dict[str, JsonValue] = {}
    """What only some answers have in JSON: `causes` and `watch`."""
    origin: Origin | None = None
    choices: tuple[str, ...] = ()
    """Those that its reply offered."""
    verified: bool
    model_calls: int
    characters_sent: int
    input_tokens: int
    cached_tokens: int = 0
    """Those of `input_tokens` that the provider read from its cache."""
    output_tokens: int
    cost: Decimal | None = None
    """None if no price was set."""
    milliseconds: int
    outcome: Outcome
    error: str | None


class Correction(Record):
    """A thumb down, waiting for an admin."""

    version: Literal[1] = 1
    id: str
    run_id: str
    question: str
    source: str | None
    query: str = ""
    note: str = ""
    by: str
    channel: str
    at: datetime


class TaughtNote(Record):
    """A definition or a rule that someone gave in chat. It holds once an admin has accepted it."""

    version: Literal[1] = 1
    id: str
    source: str
    term: str
    """Empty for a rule."""
    text: str
    by: str
    channel: str
    at: datetime
    accepted_by: str | None = None
    accepted_at: datetime | None = None


class DateRule(Record):
    """So many units from the start of the current one, and then so many days."""

    unit: Literal["day", "week", "month", "quarter", "year", "rolling month"]
    units: int
    days: int = 0


class Threshold(Record):
    """When a watch trips."""

    comparison: Literal[">", ">=", "<", "<=", "=", "!="]
    value: Decimal


class Unusual(Record):
    """That a watch trips when its series leaves its usual range."""

    sensitivity: Sensitivity = "normal"
    direction: Literal[-1, 0, 1] = 0
    """-1 for drops alone, and 1 for rises alone. A missing period always counts."""


class Schedule(Record):
    """A post or a watch that repeats."""

    version: Literal[1] = 1
    id: str
    channel: str
    owner: str | None
    cron: str
    timezone: ZoneInfo
    kind: Literal["health", "report", "answer", "watch"]
    subject: str = ""
    """The question, or a report's topic."""
    source: str | None = None
    query: str = ""
    dates: dict[int, DateRule] = {}
    """Only earlier versions wrote these, to shift the query's dates. Such a schedule is paused."""
    dates_checked: bool = False
    """Its query was checked for dates that would go out of date. Earlier versions did not."""
    has_own_timezone: bool = False
    """Its time names another zone than its channel's, so its queries run in that zone too."""
    picture: Picture | None = None
    threshold: Threshold | None = None
    """A watch with neither this nor `unusual` trips on any row."""
    unusual: Unusual | None = None
    created: datetime | None = None
    """None for one that stands in the settings."""


class PauseState(Record):
    """A schedule's last pause or resumption."""

    version: Literal[1] = 1
    at: datetime
    paused: bool
    reason: str = ""


class PendingNotice(Record):
    """A message about a schedule that has not been delivered yet."""

    text: str
    command: str = ""
    """The subcommand of `schedule` that the message ends with, such as "resume"."""
    for_channel: bool = False
    """Otherwise it is for the schedule's owner."""


class ScheduleProgress(Record):
    """How far a schedule has come. Only the process that holds its turn writes this."""

    version: Literal[1] = 1
    timing: str
    """Its cron line and zone. With another, earlier slots were not missed."""
    done_until: datetime
    turn: int = 0
    untold: tuple[PendingNotice, ...] = ()
    tries: int = 0
    retry_at: datetime | None = None
    posting: datetime | None = None
    """When a watch's `tripped` changed, for as long as the platform has not confirmed the post."""
    tripped: bool = False
    failures: int = 0
    error: str = ""
    told_at: datetime | None = None
    """When its owner last heard of the failures."""


class QueuedRequest(Record):
    """A request in the queue."""

    version: Literal[1] = 1
    at: datetime
    request: dict[str, JsonValue]
    """The fields of a `Request`."""


class RequestProgress(Record):
    """How far a request has come."""

    version: Literal[1] = 1
    tries: int = 0
    thread: str | None = None
    reply_to: dict[str, str] | None = None
    """With the thread and the status message that a try has posted."""
    is_done: bool = False


class Receipts(Record):
    """The messages and files of one reply, as its sender noted them for deleting."""

    version: Literal[1] = 1
    notes: tuple[str, ...]


class TableState(Record):
    """A table as a health report saw it."""

    columns: dict[str, str]
    """With their types."""
    rows: int | None = None
    is_estimate: bool = False
    newest: datetime | None = None
    was_fresh: bool = False
    """Some report has seen recent rows in it."""
    sizes: dict[datetime, int] = {}
    """Its rows at the first report of each of the last days."""


class SourceState(Record):
    """A source as a health report saw it."""

    is_up: bool = True
    tables: dict[str, TableState] | None = None
    """As last seen, if ever."""
    quality: tuple[float, ...] = ()
    """The latest scores, oldest first."""


class HealthState(Record):
    """What a channel's last health report saw."""

    version: Literal[1] = 1
    at: datetime
    request_id: str
    sources: dict[str, SourceState] = {}
    """By name, and a fingerprint of what could be seen there."""
    knowledge_quality: tuple[float, ...] = ()
    usage: dict[str, int] = {}
    problems: dict[str, str] = {}
    before: "HealthState | None" = None
    """The report before it, for a second try at posting this one."""


class UploadedColumn(Record):
    """A column of an uploaded table, with its type in DuckDB."""

    name: str
    type: str
    comment: str = ""
    doubt: str = ""
    """Why a sum over it may be wrong."""


class UploadedTable(Record):
    """One sheet of an uploaded file. Its rows are kept apart, as Parquet."""

    name: str = ""
    sheet: str = ""
    title: str = ""
    rows: int
    columns: tuple[UploadedColumn, ...]
    notes: tuple[str, ...] = ()
    """What was left out of it, or changed."""
    doubt: str = ""
    """Why a sum over its rows may be wrong."""
    data: str = ""
    """The id under which its rows are stored."""
    bytes: int = 0


class UploadedFile(Record):
    """A spreadsheet that someone gave to a channel."""

    version: Literal[1] = 1
    name: str
    at: datetime
    by: str
    tables: tuple[UploadedTable, ...]
