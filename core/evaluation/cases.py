"""A file of questions with their reference queries, one JSON object a line."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StringConstraints

from core.errors import SettingsError
from core.operator_files import read_text, syntax_error, validated

_FORM = "Write one whole object on each line, with no [ ] around them"


class Case(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: str
    question: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    query: str | None
    """Null for a question that the data cannot answer."""
    db: Annotated[str, StringConstraints(strip_whitespace=True)] | None = None
    alternatives: tuple[str, ...] = ()
    rows: list[Annotated[list[JsonValue], Field(min_length=1)]] | None = None
    """The right rows, where they are known without running `query`."""


def read_cases(path: Path) -> list[Case]:
    text, cases = read_text(path), []
    # Not splitlines(): a JSON string may hold the other line separators.
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
        except json.JSONDecodeError as error:
            raise syntax_error(path, "JSON", text, number, error.msg, _FORM) from error
        place = f"{path}, line {number}"
        if not isinstance(fields, dict):
            raise SettingsError(f"{place}, is no object. {_FORM}.")
        cases.append(validated(Case, {"id": f"line {number}", **fields}, place))
    if not cases:
        raise SettingsError(f"{path} holds no questions.")
    return cases
