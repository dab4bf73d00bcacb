"""A model's answer from passages, kept only as far as they bear it out."""

import re
from collections.abc import Sequence

from core.analysis.numbers import borne_out, numbers_in
from core.analysis.words import STOP_WORDS, words
from core.call import Call
from core.errors import ModelError, Refused
from core.knowledge.quantities import has_same_units
from core.knowledge.search.retrieval import Hit
from core.knowledge.spelling import search_terms
from core.models.prompts import prompt

_MARK = re.compile(r"\s*\[(\d+(?:\s*,\s*\d+)*)\]")
_SENTENCE = re.compile(r".+?(?:[.!?](?:\s*\[[\d, ]+\])*(?=\s+[A-Z]|\s*$)|$)", re.MULTILINE)
_NAME = re.compile(r"\b[A-Z]\w+")
_OPENINGS = STOP_WORDS | {"according", "after", "before", "both", "he", "she", "under", "yes"}
_SHARED_TERMS = 0.5
NOT_THERE = "NONE"


async def answer_from(call: Call, question: str, hits: Sequence[Hit]) -> str | None:
    """`NOT_THERE` if the model finds no answer in them, and None if it gave none to keep."""
    if call.services.model is None or not call.services.model_options.share_rows:
        return None
    texts = [hit.passage.with_heading for hit in hits]
    shown = "\n\n".join(f"[{number}] {text}" for number, text in enumerate(texts, start=1))
    await call.progress("Reading the passages")
    try:
        reply = await call.complete(
            [
                ("system", prompt("answer_from_passages")),
                ("user", f"{shown}\n\nQuestion: {question}"),
            ]
        )
    except (ModelError, Refused) as error:
        call.trace.warn("no-sentence", f"The passages stand, but have no summary. {error}")
        return None
    text = reply.text.replace("**", "")
    if re.match(rf"\W*{NOT_THERE}\b", text):
        return NOT_THERE
    answer = cited(text, texts, question)
    if answer:
        call.trace.did("searcher", "write an answer from the passages")
    else:
        call.trace.failed(
            "searcher", "write an answer: dropped, as the passages do not bear it out"
        )
    return answer


def cited(answer: str, texts: Sequence[str], question: str) -> str | None:
    """Each sentence with the passages that bear it out, or None if one has none."""
    sentences = []
    for sentence in filter(None, map(str.strip, _SENTENCE.findall(answer))):
        claim = _MARK.sub("", sentence).strip()
        marked = {int(n) for mark in _MARK.findall(sentence) for n in mark.split(",")}
        own = sorted(marked & set(range(1, len(texts) + 1)))
        # A model's marks may be missing or wrong, so any one passage will do in their place.
        choices = [own] * bool(own) + [[number] for number in range(1, len(texts) + 1)]
        bearing = (c for c in choices if _bears_out([texts[n - 1] for n in c], claim, question))
        if (numbers := next(bearing, None)) is None:
            return None
        sentences.append(f"{claim} {''.join(f'[{number}]' for number in numbers)}")
    return " ".join(sentences) or None


def _bears_out(texts: Sequence[str], claim: str, question: str) -> bool:
    whole = " ".join(texts)
    if not (borne_out(claim, numbers_in(texts)) and has_same_units(claim, whole)):
        return False
    if not set(words(" ".join(_NAME.findall(claim)))) <= {
        *words(f"{whole} {question}"),
        *_OPENINGS,
    }:
        return False
    stated, held = set(search_terms(claim)), set(search_terms(whole))
    new = stated - set(search_terms(question)) or stated
    return bool(new) and len(new & held) >= _SHARED_TERMS * len(new)
