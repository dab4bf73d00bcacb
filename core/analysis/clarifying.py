"""One short question back, and the answer to it."""

import re
from dataclasses import dataclass

from core.analysis.wording import plain
from core.text import shorten
from memory.records import Turn

_ASKED = re.compile(r"\W*ASK\b\W*(.+)", re.DOTALL)
_MOST_CHOICES = 4
# A year or "top 10" can be a choice. An amount has no query behind it.
_FIGURE = re.compile(r"[$€£]\d|\d%|\d[.,]\d|\d{5}")


@dataclass(frozen=True)
class Clarification:
    question: str
    choices: tuple[str, ...]


def clarification_in(reply: str) -> Clarification | None:
    """Reads `ASK: question | choice | choice`, and drops what could pass for a finding."""
    asked = _ASKED.match(reply)
    pieces = re.split(r"\||\n\s*(?:[-*]|\d[.)])?", asked[1]) if asked else []
    texts = [shorten(piece, 150) for piece in pieces if piece.strip()]
    if not texts:
        return None
    question = re.split(r"(?<=[.!])\s+", texts[0])[-1]
    choices = tuple(choice for choice in texts[1:] if not _FIGURE.search(choice))
    plain_question = "Which do you mean?" if re.search(r"\d", question) else question
    return Clarification(plain_question, choices[:_MOST_CHOICES])


def clarified(message: str, last: Turn | None) -> str | None:
    """The earlier question with the choice that this message makes, by number or in words."""
    if last is None or not last.choices:
        return None
    said = plain(message)
    numbered = {str(number): choice for number, choice in enumerate(last.choices, start=1)}
    numbered |= {plain(choice): choice for choice in last.choices}
    alike = [choice for choice in last.choices if f" {said} " in f" {plain(choice)} "]
    choice = numbered.get(said) or (alike[0] if len(alike) == 1 else None)
    return f"{last.question} ({choice})" if choice else None
