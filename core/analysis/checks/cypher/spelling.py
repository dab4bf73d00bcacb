"""Which real name a written one stands for, and what a property's name tells of it."""

from collections.abc import Callable, Collection, Sequence

from rapidfuzz import fuzz, process, utils

from core.analysis.words import stems, words

_NEAREST = 3
_NAMING_WORDS = ("name", "title", "fullname", "username")


def variants(written: str, real: Collection[str]) -> list[str]:
    """The names that differ from it in case and underscores, or failing that in word endings."""
    forms: tuple[Callable[[str], Sequence[str]], ...] = (words, stems)
    for form in forms:
        wanted = "".join(form(written))
        if wanted and (found := [name for name in real if "".join(form(name)) == wanted]):
            return found
    return []


def nearest(written: str, real: Collection[str]) -> str:
    """A sentence that offers the closest names."""
    found = process.extract(
        written, sorted(real), scorer=fuzz.WRatio, processor=utils.default_process, limit=_NEAREST
    )
    return f"The nearest: {', '.join(name for name, _, _ in found)}." if found else ""


def is_name(key: str) -> bool:
    return any(word in _NAMING_WORDS for word in words(key)[-1:])


def is_id_of(key: str, label: str) -> bool:
    return stems(key) in (("id",), ("uuid",), (*stems(label), "id"))
