"""Which model to call, and what it may be shown."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveInt

DEFAULT_MODEL = "gpt-6-luna"

ReasoningEffort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class ModelOptions(BaseModel):
    """The `[model]` table of threadquery.toml."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    share_rows: bool = True
    temperature: NonNegativeFloat | None = None
    reasoning_effort: ReasoningEffort | None = None
    output_tokens: PositiveInt = 4000
    schema_characters: PositiveInt = 5000


@dataclass(frozen=True, kw_only=True)
class ModelEndpoint:
    """Where a model is served."""

    model: str
    base_url: str
    api_key: str | None = field(default=None, repr=False)
    ollama: bool = False
    url_setting: str = "OPENAI_BASE_URL"
    """The variable that gave the address, for error messages."""
