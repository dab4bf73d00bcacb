"""What makes a question unfit to be verified: it would be right today, here, and only then."""

import re
from datetime import date, timedelta

from core.analysis.words import MONTHS
from core.errors import BadInput

_FOLLOW_UP = re.compile(
    r"^(and|but|only|just|now|also|same|instead|(what|how) about)\b|\b(those|these|them|instead)\b"
    r"|^(wh\w+|how)( \w+){0,2} (is|are|was|were|do|does|did|has|have) "
    r"(he|she|they|his|her|their)\b",
    re.IGNORECASE,
)
_RELATIVE_TIME = re.compile(
    r"\b(today|tonight|yesterday|tomorrow|ago|[wymq]td|to[ -]date|so far|now|currently|recent(ly)?"
    r"|overdue|upcoming|(this|last|past|next|previous|prior|coming|current|since) (\w+ ){0,2}"
    r"(minute|hour|morning|afternoon|evening|night|\w*day|week(end)?|month|quarter|year"
    rf"|spring|summer|autumn|fall|winter|{'|'.join(MONTHS)})s?)\b",
    re.IGNORECASE,
)
_PERSONAL = re.compile(r"\b(?:[Mm]y|mine|(?:did|do|have|am|was) I|(?:to|by) me)\b")
_YEAR = re.compile(r"(?<![\w.])20\d\d(?!\d)")


def check_fit_to_keep(question: str, query: str, command: str, today: date) -> None:
    if not question or question.startswith("/"):
        raise BadInput(
            f"I kept nothing. Say which question this query answers: {command} as WORDING."
        )
    if "{" in question:
        raise BadInput("A wording with {slots} belongs in the source's context file.")
    if _FOLLOW_UP.search(question):
        raise BadInput(
            f"“{question}” depends on the question before it. "
            f"Give it a wording that stands alone: {command} as WORDING."
        )
    if _PERSONAL.search(question):
        raise BadInput(
            f"“{question}” means something else to each person who asks it. "
            f"Name whom it is about: {command} as WORDING."
        )
    relative = _RELATIVE_TIME.search(question)
    # The model is told today's date, and writes it out for "late" or "active". Time zones differ.
    days = [str(today + timedelta(days=shift)) for shift in (-1, 0, 1)]
    dated = relative or any(day in query for day in days)
    if dated and set(_YEAR.findall(query)) - set(_YEAR.findall(question)):
        said = f"says “{relative[0]}”" if relative else "names no year"
        raise BadInput(
            f"The question {said}, but the query has a fixed date, so it would go "
            f"stale. Give one that starts from the current date: {command} ```query```."
        )
