"""The business definitions that a question uses, and the tables that they need."""

import re
from collections.abc import Iterator, Mapping

from core.analysis.context_file import Definition
from core.analysis.grounding.annotation import Place
from core.analysis.grounding.secrecy import dotted_names
from core.analysis.words import stems, terms


def used_definitions(question: str, definitions: Mapping[str, Definition]) -> dict[str, Definition]:
    """With those that they build on, as "profit is revenue less cost" builds on two."""
    asked = set(stems(question))
    used = {
        term: definition
        for term, definition in definitions.items()
        if any(_is_said(name, asked) for name in (term, *definition.synonyms))
    }
    pending = list(used.values())
    while pending:
        meaning = pending.pop().meaning
        for term, definition in definitions.items():
            if term not in used and re.search(
                rf"(?i)(?<![\w.]){re.escape(term)}(?![\w.]\w)\b", meaning
            ):
                used[term] = definition
                pending.append(definition)
    return used


def places_in(definition: Definition, names: Mapping[str, Place]) -> Iterator[Place]:
    for name in dotted_names(definition.meaning) + re.findall(r"\w+", definition.meaning):
        if name.casefold() in names:
            yield names[name.casefold()]


def _is_said(name: str, asked: set[str]) -> bool:
    wanted = set(terms(name) or stems(name))
    return bool(wanted) and wanted <= asked
