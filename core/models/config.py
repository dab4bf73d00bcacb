"""Which model to call, and what it may be shown."""

from dataclasses import dataclass, field

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveInt


class ModelOptions(BaseModel):
    """The `[model]` table of threadquery.toml."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    share_rows: bool = True
    temperature: NonNegativeFloat | None = None
    output_tokens: PositiveInt = 4000
    schema_characters: PositiveInt = 5000


@dataclass(frozen=True, kw_only=True)
class ModelEndpoint:
    model: str
    base_url: str
    api_key: str | None = field(default=None, repr=False)
    ollama: bool = False
