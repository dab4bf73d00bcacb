"""The wording of a verified question: when a message matches it, and when it is fit to save."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from functools import lru_cache

from core.grounding.context_file import SLOT
from core.types.errors import BadInput
from core.types.numbers import NUMBER_WORDS
from core.types.text import fold
from core.types.words import MONTHS

# Any sign may change the meaning, as in O- or ¥, except punctuation and a word's hyphen.
_TOKEN = re.compile(
    r"(?:(?<!\w)[-.])?\d+(?:[.,]\d+)*|[^\W\d_]+|!=|(?<!\w)[-–]|[-–](?!\w)|(?<=\d)[-–](?=\d)"
    r"""|[^\w\s.,;:!?¿¡…。、，？！'"`‘’“”„«»()\[\]—–-]"""
)
# A capital A, or one that nothing follows, is a grade or a class rather than an article.
_FILLER = re.compile(r"(?:(?i:the|an|please)(?![^\W\d_])|a\s)")
# The parts come in this order, once each, so that "the list price" and "show US sales" stay whole.
_FRAME = re.compile(
    r"\A\s*(?:(?-i:[Hh]i|[Hh]ey|[Hh]ello)[,!]? )?(?:please,? )?(?:"
    r"(?:(?:can|could|would|will) you (?:please )?)?(?:show (?:(?:me|(?-i:us)) )?"
    r"|(?:give|get|tell|send|list|find|fetch|display|pull up) (?:me |(?-i:us) |(?=the |our )))"
    r"|(?:can|could|may) (?:i|we) (?:see|get|have) |let(?:['’]s| me) see |do you know "
    r"|(?:i|we)(?:['’]d| would)? (?:like|want|need) (?:to (?:see|know) )?"
    r")?(?:wh(?:at|ich|o)(?: are| is|['’](?:s|re)) |what (?=(?:the|our) .* (?:are|is)\W*\Z))?"
    r"(?:a list of )?(?:(?:the|our) )?"
    r"|(?: (?:are|is))?(?:,? (?:please|pls|thanks|thank you))?[\s.!?]*\Z",
    re.IGNORECASE,
)
_WHO_OR_WHAT = re.compile(r"\b(?:who|what)\b", re.IGNORECASE)
# Matching takes time that grows with a power of the length, and no wording is this long.
_LONGEST_QUESTION = 400

_FOLLOW_UP = re.compile(
    r"^(and|but|only|just|now|also|same|instead|(what|how) about)\b|\b(those|these|them|instead)\b"
    r"|^(wh\w+|how)( \w+){0,2} (is|are|was|were|do|does|did|has|have) "
    r"(he|she|they|his|her|their)\b",
    re.IGNORECASE,
)
COMPLAINT = re.compile(
    r"(?:no|nope|wrong|incorrect|sorry|actually)\s*[,.:;!—–-]"
    r"|(?:that|this|it)(?:['’]?s| is| was| looks| seems)\b.{0,20}\b(?:wrong|incorrect|not|too)\b"
    r"|(?:that|this|it) (?:isn|can|doesn)['’]?t\b",
    re.IGNORECASE,
)
"""How a message starts that corrects the answer before it."""
_RELATIVE_TIME = re.compile(
    r"\b(today|tonight|yesterday|tomorrow|ago|[wymq]td|to[ -]date|so far|now|currently|recent(ly)?"
    r"|overdue|upcoming|(this|last|past|next|previous|prior|coming|current|since) (\w+ ){0,2}"
    r"(minute|hour|morning|afternoon|evening|night|\w*day|week(end)?|month|quarter|year"
    rf"|spring|summer|autumn|fall|winter|{'|'.join(MONTHS)})s?)\b",
    re.IGNORECASE,
)
_PERSONAL = re.compile(r"\b(?:[Mm]y|mine|(?:did|do|have|am|was) I|(?:to|by) me)\b")
_YEAR = re.compile(r"(?<![\w.])20\d\d(?!\d)")


def plain(text: str) -> str:
    """What is left of a text without case, accents, punctuation and articles."""
    return " ".join(fold(token[0]) for token in _tokens(text))


def slot_texts(wording: str, question: str) -> dict[str, str] | None:
    """What the question has in the place of each slot, as typed, if all the rest is the same.

    The words that only frame a request, such as "can you show me our", do not count.
    """
    if len(question) > _LONGEST_QUESTION:
        return None
    texts = None if wording.startswith("{") else _slot_texts(wording, question)
    if texts is None:
        texts = _slot_texts(_unframed(wording), _unframed(question))
    if texts is None:
        return None
    # "Who is the best seller" asks for a person, and "what is the best seller" for a product.
    openings = (_WHO_OR_WHAT.search(text) for text in (wording, question))
    return texts if len({found[0].casefold() for found in openings if found}) < 2 else None


@lru_cache(maxsize=10_000)
def _unframed(text: str) -> str:
    return _FRAME.sub("", text) or text


def _slot_texts(wording: str, question: str) -> dict[str, str] | None:
    pattern, names = _pattern(wording)
    tokens, folded = _read(question)
    found = pattern.fullmatch(folded)
    if found is None:
        return None
    texts = {}
    for group, name in enumerate(names, start=1):
        first, after = (found.string.count("\0", 0, edge) for edge in found.span(group))
        # Up to the words on either side, so that a value keeps its own article and signs.
        start = tokens[first - 1].end() if first else 0
        end = tokens[after].start() if after < len(tokens) else len(question)
        texts[name] = question[start:end].strip().rstrip("?!.,").strip(" :\"'“”‘’")
    return texts


def _tokens(text: str) -> Iterator[re.Match[str]]:
    return (token for token in _TOKEN.finditer(text) if not _FILLER.match(text, token.start()))


def _normal(word: str) -> str:
    folded = fold(word)
    return str(NUMBER_WORDS.get(folded, folded))


# One question is held against every wording in turn.
@lru_cache(maxsize=1)
def _read(question: str) -> tuple[list[re.Match[str]], str]:
    tokens = list(_tokens(question))
    return tokens, "".join(f"{_normal(token[0])}\0" for token in tokens)


@lru_cache(maxsize=10_000)
def _pattern(wording: str) -> tuple[re.Pattern[str], list[str]]:
    pieces = SLOT.split(wording)
    literals = (
        "".join(f"{re.escape(_normal(token[0]))}\0" for token in _tokens(piece))
        for piece in pieces[::2]
    )
    return re.compile("(.+?\0)".join(literals)), pieces[1::2]


def is_follow_up(question: str) -> bool:
    return bool(_FOLLOW_UP.search(question))


def check_fit_to_keep(question: str, query: str, command: str, today: date) -> None:
    if not question or question.startswith("/"):
        raise BadInput(
            f"I kept nothing. Say which question this query answers: {command} as WORDING."
        )
    if "{" in question:
        raise BadInput("A wording with {slots} belongs in the source's context file.")
    if is_follow_up(question):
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
