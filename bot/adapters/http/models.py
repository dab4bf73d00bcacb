"""The API's bodies, and the request that an HTTP caller makes of the core."""

from typing import Annotated, Literal
from uuid import uuid4

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue

from core.types.request import Request
from core.types.text import printable
from memory.records import PlanStep, RunWarning

PLATFORM = "http"
NAMED_CALLERS = "token"
EVERY_CALLER = "http:*"
"""A role. Callers choose their thread, so only a rule on this one holds for all of them."""


def _on_one_line(name: str) -> str:
    if printable(name) != name or "\n" in name:
        raise ValueError("it must not hold control characters")
    return name


# A string that has a constraint is also checked for lone surrogates.
Words = Annotated[str, Field(min_length=0)]

Name = Annotated[str, Field(max_length=200), AfterValidator(_on_one_line)]

FilePath = Annotated[str, Field(max_length=4096), AfterValidator(_on_one_line)]


class Body(BaseModel):
    """The base of every request and response body."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Context(Body):
    """What a question is about, besides its words."""

    source: Name | None = Field(None, description="The source to ask.")
    topic: Words | None = Field(None, description="Makes the request one for a report on this.")
    file_path: FilePath | None = Field(
        None, description="A file to attach, inside the folder that `[http]` names."
    )


class RunRequest(Body):
    """A question or a command."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"request": "How many customers do we have?", "thread_id": "trial"}]
        }
    )

    request: Words = Field(description="A question in plain words, or a command such as `/help`.")
    thread_id: Name | None = Field(
        None,
        description="Names the channel `http:<thread_id>`, with its memory, documents and rate "
        "limit. Without it, the question stands alone.",
    )
    context: Context | None = None


class ResultRows(Body):
    """One query of an answer, with its rows."""

    source: str
    query: str
    columns: list[str]
    rows: list[list[JsonValue]] = Field(description="Decimals are strings, and dates ISO text.")
    truncated: bool = Field(description="The query has more rows than these.")


class RunSummary(Body):
    """An answer: the reply as Markdown, the steps that were taken, and the rows."""

    run_id: str
    intent: str = Field(description="`query` for a question, or such as `search` or `report`.")
    output: str = Field(description="The reply, as Markdown.")
    plan: list[PlanStep]
    quality: dict[str, JsonValue] = Field(description="The validator's scores, if it ran.")
    duration_ms: int
    error: str | None = Field(description="Why the run was refused or failed.")
    results: list[ResultRows]
    warnings: list[RunWarning]
    model_calls: int
    verified: bool = Field(description="The query is one that an admin has verified.")
    files: list[str] = Field(description="Always empty: only the shell saves files.")
    causes: list[dict[str, JsonValue]] | None = Field(
        None, description="Only for `why`: the slices that account for the change, best first."
    )
    watch: dict[str, JsonValue] | None = Field(
        None, description="Only where a watch was made or run: its `id`, and whether it `tripped`."
    )


class Health(Body):
    """Whether the process can answer and, if not, why."""

    status: Literal["ok", "degraded"]
    problem: str | None = None
    sources: list[str] | None = Field(
        None, description="Those that every caller may ask. Null without the token."
    )


class ErrorBody(Body):
    """What is wrong with a request."""

    detail: str = Field(description="The cause, and the next step.")


def request_from(thread_id: str | None, text: str = "", token: str = "") -> Request:
    """A thread is a direct message with a person of the same name.

    Its caller is its only reader, so no reply has to go elsewhere, and it has a rate limit of its
    own. Without a name, it gets one that nobody else has.

    The holder of a named `token` is one person in all of its threads. What is hidden from every
    caller is hidden from it too, but it gets nothing that they are granted.
    """
    if token:
        user = f"{NAMED_CALLERS}:{token}"
        return Request(
            text=text,
            channel=f"{user}/{thread_id or uuid4().hex}",
            parent_channel=user,
            user=user,
            roles=(f"{NAMED_CALLERS}:*",),
            unknown_roles=(EVERY_CALLER,),
        )
    name = f"{PLATFORM}:{thread_id or uuid4().hex}"
    return Request(text=text, channel=name, user=name, roles=(EVERY_CALLER,))


def thread_of(channel: str, token: str = "") -> str | None:
    """None for a channel of another platform, or of another token."""
    owner, _, thread_id = channel.partition("/" if token else ":")
    return thread_id if owner == (f"{NAMED_CALLERS}:{token}" if token else PLATFORM) else None


def token_of(user: str) -> str:
    """The name of this person's token. Empty for anyone but a named token's holder."""
    platform, _, name = user.partition(":")
    return name if platform == NAMED_CALLERS else ""


def request_in(channel: str) -> Request | None:
    """An empty request of the caller whose thread this is. None for another platform's channel."""
    token = token_of(channel.partition("/")[0])
    thread_id = thread_of(channel, token)
    return None if thread_id is None else request_from(thread_id, token=token)
