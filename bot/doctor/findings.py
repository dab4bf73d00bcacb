"""What a check has to say."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Literal

Level = Literal["ok", "note", "warning", "failed"]


@dataclass(frozen=True)
class Finding:
    level: Level
    text: str
    """For a warning or a failure, the cause and then the way to mend it."""
    to_copy: tuple[str, ...] = ()
    """Statements, settings or links. They are never wrapped."""


Findings = AsyncGenerator[Finding, None]
"""Given one by one, so that those before a failure or the deadline are kept."""
