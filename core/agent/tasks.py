"""Work for a specialist, and how a model asks for it."""

import re
from dataclasses import dataclass
from typing import Literal

from core.models.extraction import first_word

Specialist = Literal["ingestion", "searcher", "validator", "gap_finder", "synthesis", "monitor"]

INTENTS: dict[Specialist, str] = {
    "ingestion": "ingest",
    "searcher": "search",
    "validator": "validate",
    "gap_finder": "gaps",
    "synthesis": "report",
    "monitor": "health",
}
_BY_WORD = {intent.upper(): specialist for specialist, intent in INTENTS.items()}
# The whole opening, as with a greeting: it names no table, and asks for no figure.
_KNOW_ABOUT = re.compile(r"what do (?:you|we) know about\s+(?=\S)", re.IGNORECASE)
_KEEPING = re.compile(
    r"\b(?:add|index|ingest|keep|learn|note|remember|save|store)\b", re.IGNORECASE
)


@dataclass(frozen=True)
class Task:
    """Work for one specialist."""

    specialist: Specialist
    text: str
    in_plain_words: bool = False
    """The text is a whole message, and not a command's argument."""


def task_in(reply: str, message: str) -> Task | None:
    """In capitals only: "Report totals like this" is a model's prose."""
    specialist = _BY_WORD.get(first_word(reply))
    # The model has also read rows and documents, and they must not be able to start an ingest.
    if specialist == "ingestion" and not _KEEPING.search(re.split(": |\n", message)[0]):
        return None
    return Task(specialist, message, in_plain_words=True) if specialist else None


def subject_of(message: str) -> str | None:
    opening = _KNOW_ABOUT.match(message)
    return message[opening.end() :].rstrip("?! ") if opening else None
