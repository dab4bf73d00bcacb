"""Reading the files that an operator writes, with errors that name the place."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import BaseModel, ValidationError

from core.types.errors import SettingsError

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

Form = TypeVar("Form", bound=BaseModel)

_LARGEST_FILE_BYTES = 5_000_000
_PLAIN_CAUSES = {
    "extra_forbidden": "there is no such setting",
    "missing": "it is missing",
    "tuple_type": 'it should be a list, such as ["a", "b"]',
    "dict_type": "it should hold names, each with its value",
    "model_type": "it should hold names, each with its value",
}
_ODD_SPACE = r"[\xa0\u2000-\u200b\u202f\u3000\ufeff]"
# What pasting and editors leave on a line, with the languages that it breaks.
_SLIPS = (
    (r"^\s*```", "TOML YAML JSON", "Remove the ``` lines around the text"),
    (_ODD_SPACE, "TOML YAML JSON", "It holds a non-breaking or invisible space. Type it again"),
    (r"(^|[=:\[{,])\s*[“”„‘’]", "TOML JSON", "Use straight quotes in place of the curly ones"),
    (r"^ *\t", "YAML", "Indent it with spaces, not tabs"),
    (r"^\s*(//|/\*|#)", "JSON", "JSON has no comments, so remove it"),
    (r",\s*[\]}]|^\s*[\]}]|\},\s*$", "JSON", "Look for a comma with nothing after it"),
    (r'"[^"]*\\[^"\\]', "TOML YAML JSON", "Between double quotes, write each \\ as \\\\"),
)
_PATTERN_EXAMPLES = {
    "tables": "source.table",
    "columns": "source.table.column",
    "hidden": "source.table or source.table.column",
    "fresh_hours": '"source.table", in quotes',
    "schedules": "letters, digits, - and _",
    "sources": "letters, digits, - and _",
}


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > _LARGEST_FILE_BYTES:
            raise SettingsError(f"{path} is over the limit of {_LARGEST_FILE_BYTES:,} bytes.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SettingsError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def syntax_error(
    path: Path, language: str, text: str, line: int, cause: str, advice: str = ""
) -> SettingsError:
    """A parser says what it expected, and seldom why. The line is not quoted: it may be secret."""
    lines = text.split("\n")
    # YAML takes `name:` and a non-breaking space for text, and trips only on the next line.
    if language == "YAML" and line > 1 and re.search(f":{_ODD_SPACE}", lines[line - 2]):
        line -= 1
    written = "".join(lines[line - 1 : line])
    likely = (fix for slip, where, fix in _SLIPS if language in where and re.search(slip, written))
    sentences = (f"{path}, line {line}, is not valid {language}: {cause}", next(likely, advice))
    return SettingsError(". ".join(filter(None, sentences)) + ".")


def validated(form: type[Form], content: object, origin: str, context: object = None) -> Form:
    try:
        return form.model_validate(content, context=context)
    except ValidationError as error:
        # Not chained: pydantic's own text repeats the value, which may be a secret.
        raise SettingsError(f"{origin}: {'; '.join(_problems(error))}.") from None


def _problems(error: ValidationError) -> Iterator[str]:
    for detail in error.errors()[:5]:
        steps = [str(s + 1) if isinstance(s, int) else s for s in detail["loc"] if s != "[key]"]
        yield f"{'.'.join(steps)}: {_cause(detail)}" if steps else _cause(detail)


def _cause(detail: "ErrorDetails") -> str:
    if detail["type"] == "extra_forbidden" and re.search(_ODD_SPACE, str(detail["loc"][-1])):
        return "its name or indent holds a non-breaking or invisible space; type it again"
    if detail["type"] == "string_pattern_mismatch":
        shapes = [_PATTERN_EXAMPLES[s] for s in detail["loc"] if s in _PATTERN_EXAMPLES]
        return f"write it as {shapes[-1]}"
    return _PLAIN_CAUSES.get(detail["type"], detail["msg"].removeprefix("Value error, "))
