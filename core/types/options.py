"""The tables of threadquery.toml that tune the core: limits, model, knowledge and health."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from core.types.access import TablePath

DEFAULT_MODEL = "gpt-6-luna"

ReasoningEffort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
_Money = Annotated[Decimal, Field(ge=0)]


class Limits(BaseModel):
    """The `[limits]` table. docs/configuration.md explains each key."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    message_characters: PositiveInt = 12_000
    requests_per_minute: PositiveInt = 20

    answers_at_once: PositiveInt = 100
    waiting_questions: PositiveInt = 1_000
    takeover_seconds: PositiveFloat = 20

    query_seconds: PositiveFloat = 15
    query_characters: PositiveInt = 20_000
    query_depth: PositiveInt = 30
    connections: PositiveInt = 4
    rows: PositiveInt = 10_000
    result_bytes: PositiveInt = 8_000_000
    export_rows: PositiveInt = 100_000
    export_bytes: PositiveInt = 50_000_000
    cell_characters: PositiveInt = 10_000
    probe_seconds: PositiveFloat = 2
    schema_seconds: PositiveFloat = 300

    model_seconds: PositiveFloat = 120
    model_rows: PositiveInt = 50
    run_tokens: PositiveInt = 400_000
    run_steps: PositiveInt = 200

    memory_turns: PositiveInt = 20
    memory_days: PositiveFloat = 7
    channel_schedules: PositiveInt = 25
    runs_listed: PositiveInt = 200
    run_days: PositiveFloat = 30


class KnowledgeOptions(BaseModel):
    """The `[knowledge]` table. docs/knowledge.md explains each key."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    file_bytes: PositiveInt = 25_000_000
    file_characters: PositiveInt = 10_000_000
    reading_seconds: PositiveFloat = 120
    folder_files: PositiveInt = 1_000
    extracted_passages: NonNegativeInt = 200

    table_bytes: PositiveInt = 150_000_000
    table_cells: PositiveInt = 30_000_000
    channel_table_bytes: PositiveInt = 300_000_000

    records_seconds: PositiveFloat = 3_600

    sample_rows: PositiveInt = 100_000
    validate_seconds: PositiveFloat = 60
    graph_edges: PositiveInt = 200_000


class HealthOptions(BaseModel):
    """The `[health]` table. docs/schedules.md explains each key."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    slow_seconds: PositiveFloat = 2
    jump_percent: PositiveFloat = 50
    drop_percent: PositiveFloat = 10
    change_rows: NonNegativeInt = 10
    stale_days: PositiveFloat = 7
    fresh_hours: dict[TablePath, PositiveFloat] = {}
    least_quality: PositiveFloat = 0.7
    quality_drop: PositiveFloat = 0.02
    failure_percent: PositiveFloat = 25

    counted_rows: PositiveInt = 200_000
    quality_rows: NonNegativeInt = 2_000
    source_seconds: PositiveFloat = 30


class Price(BaseModel):
    """What a million tokens cost, in any one currency."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    input: _Money
    cached: _Money | None = None
    """Without it, cached tokens cost what others do."""
    output: _Money

    def of(self, input_tokens: int, cached_tokens: int, output_tokens: int) -> Decimal:
        cached = self.input if self.cached is None else self.cached
        read = (input_tokens - cached_tokens) * self.input + cached_tokens * cached
        return (read + output_tokens * self.output) / 1_000_000


class ModelOptions(BaseModel):
    """The `[model]` table of threadquery.toml."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    share_rows: bool = True
    temperature: NonNegativeFloat | None = None
    reasoning_effort: ReasoningEffort | None = None
    output_tokens: PositiveInt = 4000
    schema_characters: PositiveInt | None = None
    tools: bool | None = None
    price: Price | None = None
    monthly_budget: _Money | None = None

    @model_validator(mode="after")
    def _budget_has_a_price(self) -> Self:
        if self.monthly_budget is not None and self.price is None:
            raise ValueError("monthly_budget needs a price, to turn tokens into money")
        return self


@dataclass(frozen=True, kw_only=True)
class ModelEndpoint:
    """Where a model is served."""

    model: str
    base_url: str
    api_key: str | None = field(default=None, repr=False)
    ollama: bool = False
    url_setting: str = "OPENAI_BASE_URL"
    """The variable that gave the address, for error messages."""
