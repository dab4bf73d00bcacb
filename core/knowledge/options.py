"""The `[knowledge]` table of threadquery.toml."""

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveFloat, PositiveInt


class KnowledgeOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    file_bytes: PositiveInt = 25_000_000
    file_characters: PositiveInt = 10_000_000
    reading_seconds: PositiveFloat = 120
    folder_files: PositiveInt = 1_000
    extracted_passages: NonNegativeInt = 200

    records_seconds: PositiveFloat = 3_600

    sample_rows: PositiveInt = 100_000
    validate_seconds: PositiveFloat = 60
    graph_edges: PositiveInt = 200_000
