"""Plain text in Discord's Markdown, so that it shows as it is and does nothing."""

import re
from collections.abc import Callable

from bot.render.grid import break_fences
from core.text import printable

MESSAGE_CHARACTERS = 2000

# discord.py's escape_markdown is no help here: it leaves mentions and bare links working.
_MARKUP = re.compile(
    r"""
      [\\*_~|`\[<]     # emphasis, code, masked links; mentions, emoji and times in <…>
    | :(?=//|\w+:)     # links, and emoji by name
    """,
    re.VERBOSE,
)
_LINE_MARKUP = re.compile(r"^([^\S\n]*(?:\d+(?=\.\s))?)([#>+-]|(?<=\d)\.)", re.MULTILINE)
# Pings and invitations are spotted in the raw text, where a backslash does not hide them.
_SPOTTED = re.compile(
    r"(?<=@)(?=everyone|here)|(?<=discord)(?=(?:app)?\.(?:gg|com|gift|new)/)", re.IGNORECASE
)


def escape(text: str) -> str:
    inline = _MARKUP.sub(r"\\\g<0>", printable(text))
    return _SPOTTED.sub("\u200b", _LINE_MARKUP.sub(r"\1\\\2", inline))


def marked(mark: str, line: str) -> str:
    return f"{mark} {escape(line)}"


def fence(text: str, language: str = "") -> str:
    return f"```{language}\n{break_fences(printable(text))}\n```"


def fit(text: str, mark_up: Callable[[str], str]) -> list[str]:
    """Marked-up pieces of a message each. Cutting first keeps every escape and fence whole."""
    if not text.strip():
        return []
    if len(text) <= MESSAGE_CHARACTERS and len(whole := mark_up(text)) <= MESSAGE_CHARACTERS:
        return [whole]
    head, tail = _halve(text)
    return fit(head, mark_up) + fit(tail, mark_up)


def _halve(text: str) -> tuple[str, str]:
    """At a line's end near the middle or, failing that, between words."""
    middle = len(text) // 2
    for separator in ("\n", ". ", " "):
        at = text.rfind(separator, middle // 2, middle + middle // 2)
        if at > 0:
            return text[:at] + separator.strip(), text[at + len(separator) :]
    return text[:middle], text[middle:]
