"""A source's context file: what a team knows that the database does not say."""

import re
from pathlib import Path
from typing import Annotated, Self

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from core.errors import SettingsError
from core.operator_files import read_text, validated

SLOT = re.compile(r"\{(\w+)\}")
SLOT_TYPES = ("integer", "number", "date", "text")


def _slot_type(kind: str) -> str:
    if kind not in SLOT_TYPES and "." not in kind:
        raise ValueError(f"a slot is {', '.join(SLOT_TYPES)} or table.column, not {kind}")
    return kind


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class VerifiedQuestion(_Entry):
    questions: Annotated[tuple[str, ...], Field(min_length=1)]
    query: str
    slots: dict[str, Annotated[str, AfterValidator(_slot_type)]] = {}
    example: dict[str, str] = {}

    @model_validator(mode="after")
    def _every_wording_has_every_slot(self) -> Self:
        for wording in self.questions:
            if sorted(SLOT.findall(wording)) != sorted(self.slots):
                wanted = ", ".join(self.slots) or "none"
                raise ValueError(f'"{wording}" must have each of its slots once ({wanted})')
        return self

    @property
    def suggestion(self) -> str:
        return SLOT.sub(lambda slot: self.example.get(slot[1], slot[0]), self.questions[0])


class SourceContext(_Entry):
    description: str = ""
    verified: tuple[VerifiedQuestion, ...] = ()


def read_context(path: Path) -> SourceContext:
    try:
        # Every scalar stays text, so that `no`, `010` and `2026-01-01` mean what they say.
        content = yaml.load(read_text(path), Loader=yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise SettingsError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    return validated(SourceContext, content or {}, str(path))
