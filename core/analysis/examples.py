"""Verified questions like the one asked, for the model to learn from."""

from functools import lru_cache

from core.analysis.context_file import VerifiedQuestion
from core.analysis.literals import with_literals
from core.analysis.verified import example_values, verified_questions
from core.analysis.words import terms
from core.call import Call
from core.catalog import Clearance
from core.sources.source import Vetted

_MOST_EXAMPLES = 2
_LEAST_OVERLAP = 0.3
_LONGEST_QUERY = 1200


async def similar_examples(call: Call, clearance: Clearance, question: str) -> list[str]:
    asked = set(terms(question))

    def overlap(entry: VerifiedQuestion) -> float:
        wordings = map(_terms_of, entry.questions)
        return max(len(asked & wording) / (len(asked | wording) or 1) for wording in wordings)

    entries = sorted(await verified_questions(call, clearance), key=overlap, reverse=True)
    examples: list[str] = []
    for entry in entries:
        if len(examples) == _MOST_EXAMPLES or overlap(entry) < _LEAST_OVERLAP:
            break
        values = await example_values(clearance, entry)
        query = with_literals(entry.query.strip(), values, clearance.source.dialect)
        # The model may copy from an example, so it must be fit for the channel too.
        verdict = await clearance.verdict(query, clearance.room or clearance.asker)
        if isinstance(verdict, Vetted) and len(query) <= _LONGEST_QUERY:
            examples.append(f"{entry.suggestion}\n{query}")
    return examples


@lru_cache(maxsize=10_000)
def _terms_of(wording: str) -> frozenset[str]:
    return frozenset(terms(wording))
