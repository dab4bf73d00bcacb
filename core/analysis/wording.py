"""Matching a whole message against a verified question's wordings."""

import re
from collections.abc import Iterator
from functools import lru_cache

from core.analysis.context_file import SLOT
from core.text import fold

# Any sign may change the meaning, as in O- or ¥, except punctuation and a word's hyphen.
_TOKEN = re.compile(
    r"(?:(?<!\w)[-.])?\d+(?:[.,]\d+)*|[^\W\d_]+|!=|(?<!\w)[-–]|[-–](?!\w)|(?<=\d)[-–](?=\d)"
    r"""|[^\w\s.,;:!?¿¡…。、，？！'"`‘’“”„«»()\[\]—–-]"""
)
# A capital A, or one that nothing follows, is a grade or a class rather than an article.
_FILLER = re.compile(r"(?:(?i:the|an|please)(?![^\W\d_])|a\s)")
# Matching takes time that grows with a power of the length, and no wording is this long.
_LONGEST_QUESTION = 400


def plain(text: str) -> str:
    """What is left of a text without case, accents, punctuation and articles."""
    return " ".join(fold(token[0]) for token in _tokens(text))


def slot_texts(wording: str, question: str) -> dict[str, str] | None:
    """What the question has in the place of each slot, as typed, if all the rest is the same."""
    if len(question) > _LONGEST_QUESTION:
        return None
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


# One question is held against every wording in turn.
@lru_cache(maxsize=1)
def _read(question: str) -> tuple[list[re.Match[str]], str]:
    tokens = list(_tokens(question))
    return tokens, "".join(f"{fold(token[0])}\0" for token in tokens)


@lru_cache(maxsize=10_000)
def _pattern(wording: str) -> tuple[re.Pattern[str], list[str]]:
    pieces = SLOT.split(wording)
    literals = (
        "".join(f"{re.escape(fold(token[0]))}\0" for token in _tokens(piece))
        for piece in pieces[::2]
    )
    return re.compile("(.+?\0)".join(literals)), pieces[1::2]
