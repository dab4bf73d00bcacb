"""A reading on its way from the child process: JSON, with a line to a passage.

One long line would hold the parent's GIL for as long as it took to parse.
"""

import io
import json
from collections.abc import Iterator
from dataclasses import fields
from operator import attrgetter

from core.knowledge.passages import Passage, Reading, Triple
from core.knowledge.reading.refusals import Unreadable

_TRIPLE_VALUES = attrgetter(*(field.name for field in fields(Triple)))


def dump(outcome: Reading | Unreadable) -> Iterator[str]:
    if isinstance(outcome, Unreadable):
        yield json.dumps({"refusal": str(outcome)})
        return
    yield json.dumps({"omissions": outcome.omissions})
    for passage in outcome.passages:
        triples = list(map(_TRIPLE_VALUES, passage.triples))
        yield json.dumps([passage.text, passage.place, passage.heading, triples])


def load(reply: bytes) -> Reading:
    lines = map(json.loads, io.BytesIO(reply))
    head = next(lines)
    if "refusal" in head:
        raise Unreadable(head["refusal"])
    passages = (
        Passage(text, place, heading, tuple(Triple(*triple) for triple in triples))
        for text, place, heading, triples in lines
    )
    return Reading(tuple(passages), tuple(head["omissions"]))
