"""Text from people, rows and models, made safe to show and easy to compare."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from rapidfuzz import fuzz, process

# Controls that a terminal acts on, overrides that reorder what a reader sees, and lone
# surrogates, which cannot be encoded.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LINE_END = re.compile(r"\r(?:\r?\n)?")
_SPACING = re.compile("[\x0b\x0c\x85\xa0\u2028\u2029\u202f]")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# Controls, lone surrogates, overrides, and marks that split a word unseen.
_UNSEEN = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u202a-\u202e\u2060\u2066-\u2069"
    "\ud800-\udfff\ufeff\ufffe\uffff]"
)
_LIST_MARK = re.compile(r"^(?:\s*(?:•|[-*–+#>]+(?=\s)|\**\d+[.)]\**(?!\d))){0,2}\s*")
CURLY_QUOTE = re.compile("[‘’‚“”„]")


def printable(text: str) -> str:
    """Spell out control characters, such as `\\x1b`. Newlines and tabs stay."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def storable(text: str) -> str:
    """With one kind of line end and one spelling of each accent. Lines keep their numbers."""
    text = _SPACING.sub(" ", _LINE_END.sub("\n", text))
    return unicodedata.normalize("NFC", _UNSEEN.sub("", _COLOUR.sub("", text)))


def one_line(text: str) -> str:
    return " ".join(text.split())


def without_list_mark(line: str) -> str:
    """Without the bullet or the number that a model puts before each item."""
    return _LIST_MARK.sub("", line)


def bare(name: str) -> str:
    """`Unit Price`, `unit_price` and `unitPrice` are all `unitprice`."""
    return re.sub(r"[\W_]", "", name).casefold()


def fold(text: str) -> str:
    """Without letter case and accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def shorten(text: str, length: int) -> str:
    """On one line, and cut with an ellipsis to at most `length` characters."""
    return cut_to(one_line(text), length)


def shorten_value(text: str, length: int) -> str:
    """As `shorten`, but its spaces stay, since a query that copies it must match them."""
    return cut_to(re.sub(r"[^\S ]", " ", text), length)


def cut_to(text: str, length: int) -> str:
    """With an ellipsis, if it is longer than that."""
    return text if len(text) <= length else text[: length - 1] + "…"


def capitalized(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the rest as it is."""
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    plural = re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s"
    return f"{count:,} {noun if count == 1 else plural}"


def listed(names: Sequence[str], most: int, separator: str = ", ") -> str:
    """Such as `a, b and 3 more`."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return separator.join(names[:most]) + more


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def closest(written: str, names: Iterable[str], *, most: int = 1, least: int = 60) -> list[str]:
    """The names that are spelled most like `written`. `least` is a likeness from 0 to 100."""
    found = process.extract(
        written, list(names), scorer=fuzz.ratio, processor=fold, score_cutoff=least, limit=most
    )
    return [name for name, _, _ in found]
