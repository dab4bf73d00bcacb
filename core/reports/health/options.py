"""The `[health]` table of threadquery.toml."""

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveFloat, PositiveInt

from core.access import TablePath


class HealthOptions(BaseModel):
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
