"""What people teach in chat: how a definition is told from a rule, and how each is shown."""

import re

from core.types.text import one_line
from memory.records import TaughtNote

_OPENING = re.compile(
    r"\A(?:please,? )?(?:(?:remember|note|fyi)\b[,:]? ?)?(?:that )?", re.IGNORECASE
)
_TERM = r"""["“']?(?P<term>[\w&/%-]+(?: [\w&/%-]+){0,4}?)["”']?"""
_ARTICLE = r"(?:(?:an?|the|our) )?"
_DEFINITIONS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?:by|when (?:we|i) say) {_ARTICLE}{_TERM},? (?:we|i) mean (?P<meaning>.+)",
        rf"(?:we )?define {_ARTICLE}{_TERM} as (?P<meaning>.+)",
        rf"{_ARTICLE}{_TERM}(?:\s*[:=]\s*| (?:(?:is|are) defined as|means?|stands for|refers to"
        r"|is|are),? )(?P<meaning>.+)",
    )
]
_INSTRUCTION = re.compile(
    r"\b(?:always|never|do|don|when|whenever|if|unless|all|every|only|to|we|i|you|it|this|there"
    r"|exclude|include|ignore|leave|use|show|round|treat)\b",
    re.IGNORECASE,
)


def read_teaching(message: str) -> tuple[str, str]:
    """The term and its meaning or, for a rule, no term and the whole instruction."""
    text = _OPENING.sub("", one_line(message))
    for pattern in _DEFINITIONS:
        if (found := pattern.fullmatch(text)) and not is_instruction(found["term"]):
            return found["term"], found["meaning"].rstrip(" .")
    text = text.removeprefix("to ")
    return "", text[:1].upper() + text[1:]


def is_instruction(text: str) -> bool:
    return bool(_INSTRUCTION.match(text))


def note_text(note: TaughtNote) -> str:
    return f"“{note.term}”: {note.text}" if note.term else f"the rule “{note.text}”"
