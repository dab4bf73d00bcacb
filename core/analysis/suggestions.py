"""What to offer someone who has not asked anything that can be answered."""

from contextlib import suppress

from rapidfuzz.fuzz import token_set_ratio

from core.analysis.context_file import VerifiedQuestion
from core.analysis.verified import example_values, verified_questions
from core.analysis.words import terms
from core.call import Call
from core.errors import ThreadqueryError
from core.models.chat import NO_MODEL
from core.reply import Choices, Notice, Part, Text
from core.sources.source import Vetted

_OFFERED = 4


async def introduction(call: Call) -> tuple[Part, ...]:
    names = ", ".join(name for name, clearance in call.clearances.items() if clearance.room)
    about = Text(
        f"I answer questions about your data{f' ({names})' if names else ''} and show the query "
        "behind each answer. I only read: I cannot change anything."
    )
    no_model = () if call.services.model else (Notice(NO_MODEL),)
    return (about, *no_model, *await suggestions(call))


async def suggestions(call: Call, question: str = "") -> tuple[Choices, ...]:
    """The verified questions nearest to `question` that this channel can really ask."""
    named = call.request.source and call.source_called(call.request.source)
    clearances = [
        clearance
        for clearance in call.clearances.values()
        if (clearance.name == named if named else not clearance.configured.embedded)
    ]
    entries = [(c, entry) for c in clearances for entry in await verified_questions(call, c)]
    entries.sort(key=lambda pair: _nearness(question, pair[1]), reverse=True)
    offered: list[str] = []
    with suppress(ThreadqueryError):
        for clearance, entry in entries:
            if clearance.room is None or len(offered) == _OFFERED:
                continue
            slots = await example_values(clearance, entry)
            if isinstance(await clearance.verdict(entry.query, clearance.room, slots), Vetted):
                offered.append(entry.suggestion)
    prompt = "The nearest verified questions:" if question else "You could ask:"
    return (Choices(prompt, tuple(offered)),) if offered else ()


def _nearness(question: str, entry: VerifiedQuestion) -> float:
    asked = " ".join(terms(question))
    return max(token_set_ratio(asked, " ".join(terms(wording))) for wording in entry.questions)
