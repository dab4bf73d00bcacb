"""Which earlier run `verify` means, and which wording its question has."""

import re
from dataclasses import dataclass

from core.analysis.extraction import find_query
from core.call import Call
from memory.records import Run

_QUESTIONS = ("ask", "query", "own query", "search", "report", "ingest")
_LOOKING_AROUND = ("chat", "help", "runs", "schema", "sources", "verify", "unknown")
_COMPLAINT = re.compile(
    r"(?:no|nope|wrong|incorrect|sorry|actually)\s*[,.:;!—–-]"
    r"|(?:that|this|it)(?:['’]?s| is| was| looks| seems)\b.{0,20}\b(?:wrong|incorrect|not|too)\b"
    r"|(?:that|this|it) (?:isn|can|doesn)['’]?t\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Wording:
    """The words under which a query would be kept. Empty if the run had none."""

    text: str
    doubt: str = ""
    """Why an admin has to confirm them."""


async def last_asked(call: Call) -> tuple[Run | None, str]:
    """The last question or query here, answered or not, and why it may not be the one meant."""
    doubt = ""
    for run in await recent_runs(call):
        if run.intent in _QUESTIONS or (run.intent == "verify" and run.queries):
            if call.request.thread not in (None, run.thread):
                doubt = "That answer is from another thread."
            return run, doubt
        if run.intent not in _LOOKING_AROUND:
            doubt = "That is not the last reply here."
    return None, ""


async def recent_runs(call: Call) -> list[Run]:
    """This thread's runs or, if it has none, the channel's. Newest first."""
    request = call.request
    runs = [run async for run in call.services.runs.newest(request.channel)]
    if not request.direct:
        # A run that was answered privately is listed under its asker.
        own = call.services.runs.newest(request.user)
        runs += [run async for run in own if run.channel == request.channel]
    runs.sort(key=lambda run: run.at, reverse=True)
    return [run for run in runs if run.thread == request.thread] or runs


def wording_of(run: Run) -> Wording:
    if run.origin is None:
        text = "" if run.question.startswith("/") else run.question
        return Wording(text, "That question was not put to a database.")
    questions = run.origin.questions
    asked = next((each for each in questions if not _COMPLAINT.match(each)), "")
    if not asked or find_query(asked) == asked.strip("` \n"):
        return Wording("")
    if asked != questions[0]:
        return Wording(asked, f"I took “{questions[0]}” as a correction of the question before it.")
    if run.intent == "verify":
        return Wording(asked, "I took the wording from the last time that you used verify.")
    if len(questions) > 1:
        # No list of words tells a follow-up from a new question, so a person decides.
        return Wording(
            asked, f"It was asked after “{questions[1]}”, so its words may mean less on their own."
        )
    return Wording(asked)
