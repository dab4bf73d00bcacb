"""The `[limits]` table of threadquery.toml."""

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt


class Limits(BaseModel):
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
    model_rows: PositiveInt = 20
    run_tokens: PositiveInt = 30_000
    run_steps: PositiveInt = 150

    memory_turns: PositiveInt = 20
    memory_days: PositiveFloat = 7
    channel_schedules: PositiveInt = 25
    runs_listed: PositiveInt = 200
    run_days: PositiveFloat = 30
