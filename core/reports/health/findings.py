"""What the checks of a health report note."""

from dataclasses import dataclass, field
from typing import Literal

Level = Literal["down", "problem", "change", "note"]


@dataclass(frozen=True)
class Finding:
    level: Level
    key: str
    """Names a lasting state, so that the next report can say when it is over. Else empty."""
    text: str


@dataclass
class Findings:
    found: list[Finding] = field(default_factory=list)
    status: list[tuple[str, str]] = field(default_factory=list)
    """A line for each part that was checked."""
    checked: set[str] = field(default_factory=set)
    """The keys that were looked at. Only those can be over."""

    def add(self, level: Level, text: str, key: str = "") -> None:
        self.found.append(Finding(level, key, text))

    def check(self, key: str, problem: str, level: Level = "problem") -> None:
        """An empty `problem` says that this is in order."""
        self.checked.add(key)
        if problem:
            self.add(level, problem, key)

    def extend(self, other: "Findings") -> None:
        self.found += other.found
        self.status += other.status
        self.checked |= other.checked
