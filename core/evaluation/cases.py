"""A file of questions with their reference queries, one JSON object a line."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, JsonValue

from core.errors import SettingsError
from core.operator_files import read_text, validated


class Case(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: str
    question: str
    query: str | None
    """Null for a question that the data cannot answer."""
    db: str | None = None
    alternatives: tuple[str, ...] = ()
    rows: list[list[JsonValue]] | None = None
    """The right rows, where they are known without running `query`."""


def read_cases(path: Path) -> list[Case]:
    cases = []
    # Not splitlines(): a JSON string may hold the other line separators.
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            fields = json.loads(line)
        except ValueError as error:
            raise SettingsError(f"{place} is not JSON. Write one object on each line.") from error
        if isinstance(fields, dict):
            fields.setdefault("id", f"line {number}")
        cases.append(validated(Case, fields, place))
    if not cases:
        raise SettingsError(f"{path} holds no questions.")
    return cases
