"""Facts that a model reads in a passage. One whose names the passage does not hold is dropped."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from core.context.run import RunContext
from core.documents.passages import Passage, Triple, entity_key, without_legal_form
from core.models.chat import Message
from core.models.prompts import prompt
from core.types.errors import IncompleteReply, ModelError
from core.types.numbers import has_same_units
from core.types.text import counted, printable, without_list_mark
from core.types.words import words

_TYPE = re.compile(r"\s*\[([\w -]{1,30})\]\.?")
_PREPOSITION = re.compile(r"\s*(at|by|for|from|in|of|on|to|with)\s+")
_PRONOUNS = frozenset("he her him i it she that them they this us we which who you".split())  # noqa: SIM905
_NAME_CHARACTERS = 80
_RELATION_CHARACTERS = 50
_FACTS_A_PASSAGE = 20


@dataclass(frozen=True)
class Extraction:
    """Passages with the facts that the model found in them."""

    passages: Sequence[Passage]
    examined: int
    left_out: str = ""
    """Why some or all passages were not read for facts."""


def why_no_extraction(ctx: RunContext) -> str:
    if ctx.services.model is None:
        return "no model is set up"
    if not ctx.services.model_options.share_rows:
        return "model.share_rows is off"
    return ""


def passages_to_examine(ctx: RunContext, total: int) -> int:
    most = ctx.services.knowledge_options.extracted_passages
    return 0 if why_no_extraction(ctx) else min(total, most)


async def extract(ctx: RunContext, passages: Sequence[Passage]) -> Extraction:
    if any(passage.triples for passage in passages):
        return Extraction(passages, len(passages))
    if reason := why_no_extraction(ctx):
        return Extraction(passages, 0, f"I left out entities and relations, because {reason}.")
    due = passages_to_examine(ctx, len(passages))
    done: list[Passage] = []
    overran, stop = 0, "That is the limit (knowledge.extracted_passages)."
    for passage in passages[:due]:
        await ctx.progress(f"Reading passage {len(done) + 1:,} of {due:,} for facts")
        try:
            done.append(replace(passage, triples=await _ask(ctx, passage)))
        except IncompleteReply:
            overran += 1
            done.append(passage)
        except ModelError as error:
            stop = f"{error} Ingest it again to read the rest."
            break
    left_out = []
    if len(done) < len(passages):
        left_out.append(f"I read {len(done):,} of {counted(len(passages), 'passage')} for facts.")
        left_out.append(stop)
    if overran:
        left_out.append(f"The model did not finish {counted(overran, 'passage')}.")
    return Extraction([*done, *passages[len(done) :]], len(done) - overran, " ".join(left_out))


async def _ask(ctx: RunContext, passage: Passage) -> tuple[Triple, ...]:
    text = passage.with_heading
    messages: list[Message] = [
        ("system", prompt("extract_facts")),
        ("user", prompt("extract_example_text")),
        ("assistant", prompt("extract_example_facts")),
        ("user", text),
    ]
    # The limit on passages is this work's budget.
    completion = await ctx.complete(messages, within_budget=False, partial=True)
    lines = completion.text.splitlines()
    return triples_in(lines[:-1] if completion.cut_off else lines, text)


def triples_in(lines: Sequence[str], text: str) -> tuple[Triple, ...]:
    """Reads `Name [type] | relation | Name [type]`."""
    held = f" {' '.join(words(text))} "
    found: dict[tuple[str, str, str], Triple] = {}
    for line in lines:
        cells = without_list_mark(printable(line)).strip().strip("|").split("|")
        # A small model writes "buys | oil | from Acme".
        if len(cells) == 4 and (linked := _PREPOSITION.match(cells[3])):
            relation = " ".join(_TYPE.sub("", f"{cells[1]} {cells[2]} {linked[1]}").split())
            cells = [cells[0], relation, cells[3][linked.end() :]]
        if len(cells) != 3:
            continue
        (subject, subject_type), (other, other_type) = _typed(cells[0]), _typed(cells[2])
        relation = cells[1].strip(' *`"')
        key = (entity_key(subject), relation.casefold(), entity_key(other))
        is_sound = words(relation) and len(relation) <= _RELATION_CHARACTERS and key[0] != key[2]
        is_sound = is_sound and all(
            has_same_units(cell, text) for cell in (subject, relation, other)
        )
        if is_sound and _is_held(subject, held) and _is_held(other, held):
            found.setdefault(key, Triple(subject, relation, other, subject_type, other_type))
    return tuple(found.values())[:_FACTS_A_PASSAGE]


def _typed(cell: str) -> tuple[str, str]:
    """A type in the middle, as in "Acme [company] account", is not the whole name's."""
    before, *marked = _TYPE.split(cell.strip(' *`"'), maxsplit=1)
    kind, after = marked or ("", "")
    return " ".join(f"{before} {after}".split()).strip(' *`"'), "" if after else kind


def _is_held(name: str, held: str) -> bool:
    spelled = " ".join(words(without_legal_form(name)))
    if not spelled or spelled in _PRONOUNS or len(name) > _NAME_CHARACTERS:
        return False
    # A script with no spaces has no word's edge to match.
    return f" {spelled} " in held or (not spelled.isascii() and spelled in held)
