"""What makes a question unfit to be verified: it would be right today, here, and only then."""

import re

from core.errors import BadInput

_FOLLOW_UP = re.compile(
    r"^(and|but|only|just|now|also|same|instead|(what|how) about)\b|\b(those|these|them|instead)\b",
    re.IGNORECASE,
)
_RELATIVE_TIME = re.compile(
    r"\b(today|yesterday|tomorrow|ago|ytd|to date"
    r"|(this|last|past|next|previous|current) (\w+ )?(hour|day|week|month|quarter|year)s?)\b",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?<![\w.])20\d\d(?!\d)")


def check_fit_to_keep(question: str, query: str, command: str) -> None:
    if question.startswith("/"):
        raise BadInput(f"Say which question that query answers: {command} as WORDING.")
    if "{" in question:
        raise BadInput("A wording with {slots} belongs in the source's context file.")
    if _FOLLOW_UP.search(question):
        raise BadInput(
            f"“{question}” depends on the question before it. "
            f"Give it a wording that stands alone: {command} as WORDING."
        )
    relative = _RELATIVE_TIME.search(question)
    if relative and set(_YEAR.findall(query)) - set(_YEAR.findall(question)):
        raise BadInput(
            f"The question says “{relative[0]}”, but the query has a fixed date, so it would go "
            f"stale. Give one that starts from the current date: {command} ```query```."
        )
