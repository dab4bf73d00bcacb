"""The API's bodies, as /docs describes them."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue

from core.text import printable
from memory.records import Caution, PlanStep


def _on_one_line(name: str) -> str:
    if printable(name) != name or "\n" in name:
        raise ValueError("it must not hold control characters")
    return name


# A string that has a constraint is also checked for lone surrogates.
Words = Annotated[str, Field(min_length=0)]
Name = Annotated[str, Field(max_length=200), AfterValidator(_on_one_line)]
FilePath = Annotated[str, Field(max_length=4096), AfterValidator(_on_one_line)]


class Body(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Context(Body):
    source: Name | None = Field(None, description="The source to ask.")
    topic: Words | None = Field(None, description="Makes the request one for a report on this.")
    file_path: FilePath | None = Field(
        None, description="A file to attach, inside the folder that `[http]` names."
    )


class Question(Body):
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


class Rows(Body):
    source: str
    query: str
    columns: list[str]
    rows: list[list[JsonValue]] = Field(description="Decimals are strings, and dates ISO text.")
    truncated: bool = Field(description="The query has more rows than these.")


class RunSummary(Body):
    run_id: str
    intent: str = Field(description="`query` for a question, or such as `search` or `report`.")
    output: str = Field(description="The reply, as Markdown.")
    plan: list[PlanStep]
    quality: dict[str, JsonValue] = Field(description="The validator's scores, if it ran.")
    duration_ms: int
    error: str | None = Field(description="Why the run was refused or failed.")
    results: list[Rows]
    warnings: list[Caution]
    model_calls: int
    verified: bool = Field(description="The query is one that an admin has verified.")
    files: list[str] = Field(description="Always empty: only the shell saves files.")


class Health(Body):
    status: Literal["ok", "degraded"]
    problem: str | None = None
    sources: list[str] | None = Field(
        None, description="Those that every caller may ask. Null without the token."
    )


class Problem(Body):
    detail: str = Field(description="The cause, and the next step.")
