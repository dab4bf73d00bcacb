"""What the validator found in one source, or in one namespace of the knowledge graph."""

from collections.abc import Mapping
from dataclasses import dataclass

from core.sources.source import Language


@dataclass(frozen=True)
class Defect:
    kind: str
    where: str
    """The table, column, label or relation, as a person reads it."""
    count: int
    of: int
    """How many were examined for it."""
    examples: tuple[str, ...]
    query: str
    """Lists the offenders."""


@dataclass(frozen=True)
class Assessment:
    language: Language
    examined: str
    """Such as "16 tables, 46,273 rows"."""
    defects: tuple[Defect, ...]
    """The worst first."""
    scores: Mapping[str, float]
    """By kind, for the kinds that applied. Empty if nothing could be checked."""
    overall_health: float
    """From 0 to 1. It means nothing where `scores` is empty."""
    sampled: str = ""
    """A sentence that says what was sampled, if anything was."""
    skipped: tuple[str, ...] = ()
    """Sentences that say what could not be checked, and why."""
