"""A source's context file: what a team knows that the database does not say."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from ruamel.yaml import YAML, MappingNode, Node, SequenceNode
from ruamel.yaml.constructor import ConstructorError
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from core.types.errors import SettingsError
from core.types.operator_files import read_text, syntax_error, validated
from core.types.schema import Status
from core.types.text import one_line

VECTOR_PROCEDURE = "db.index.vector.queryNodes"

SLOT = re.compile(r"\{(\w+)\}")
SLOT_TYPES = ("integer", "number", "date", "text")
_EQUALS = re.compile(r"(?<![<>!])==?")
_AND = re.compile(r"\s+and\s+", re.IGNORECASE)
_QUOTES = re.compile(r'["`]')
_YAML_ADVICE = (
    "Check the indents and spaces here and on the line above, and quote a text that holds ': ' or "
    "starts with a sign"
)


class RecordSearch(BaseModel):
    """An entry under `search`: which records can be found by their description."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    query: str = ""
    """A read whose first column identifies a record, and whose text is indexed."""
    vector_index: str = ""
    """Or the name of a vector index that a graph already has."""

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if bool(self.query) == bool(self.vector_index):
            raise ValueError("give either a query or a vector_index")
        return self


def _slot_type(kind: str) -> str:
    kind = kind.strip()
    if kind.casefold() in SLOT_TYPES:
        return kind.casefold()
    if not all(kind.rpartition(".")):
        raise ValueError(f"a slot is {', '.join(SLOT_TYPES)} or table.column, not {kind}")
    return kind


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_is_absent(cls, content: object) -> object:
        """A draft leaves entries blank, and a lone text stands for the first field."""
        if content is None or isinstance(content, str):
            content = {next(iter(cls.model_fields)): content}
        if not isinstance(content, dict):
            return content
        blank = {name for name in cls.model_fields if content.get(name) in ("", None)}
        return {name: value for name, value in content.items() if name not in blank}


class VerifiedQuestion(_Entry):
    """An entry under `verified`: wordings, and the query that answers them."""

    questions: Annotated[tuple[str, ...], Field(min_length=1)]
    query: str
    slots: dict[str, Annotated[str, AfterValidator(_slot_type)]] = {}
    example: dict[str, str] = {}

    @model_validator(mode="after")
    def _every_wording_has_every_slot(self) -> Self:
        for wording in self.questions:
            if sorted(SLOT.findall(wording)) != sorted(self.slots):
                wanted = ", ".join(self.slots) or "none"
                raise ValueError(f'"{wording}" must have each of its slots once ({wanted})')
        for name in self.slots:
            if not re.search(rf"[:$]{re.escape(name)}\b", self.query):
                raise ValueError(f"the query must use its slot, as :{name} or in Cypher ${name}")
        return self

    @property
    def suggestion(self) -> str:
        return SLOT.sub(lambda slot: self.example.get(slot[1], slot[0]), self.questions[0])


def _listed(words: object) -> object:
    return [word.strip() for word in words.split(",")] if isinstance(words, str) else words


_Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class ColumnNotes(_Entry):
    """What a context file says of a column."""

    description: str = ""
    synonyms: _Names = ()


class TableNotes(ColumnNotes):
    """What a context file says of a table."""

    columns: dict[str, ColumnNotes] = {}
    unique: tuple[_Names, ...] = ()
    """Keys that the database does not declare. Each is a column, or several."""
    status: Status | None = None


class Definition(_Entry):
    """A business term and its meaning."""

    meaning: str
    synonyms: _Names = ()


class JoinSide(NamedTuple):
    """One table of a join, with its columns."""

    table: str
    columns: tuple[str, ...]


def join_sides(condition: str) -> tuple[JoinSide, JoinSide]:
    """The two sides of `a.x = b.y AND a.z = b.w`."""
    equalities = [
        [side.strip().rpartition(".") for side in _EQUALS.split(equality)]
        for equality in _AND.split(_QUOTES.sub("", condition))
    ]
    tables = [table for table, _, _ in equalities[0]]
    for sides in equalities:
        if [table for table, _, _ in sides] != tables:
            sides.reverse()
        if len(sides) != 2 or not all(map(all, sides)) or [side[0] for side in sides] != tables:
            raise ValueError("write a join of two tables as orders.buyer = customers.id")
    start, end = (JoinSide(tables[i], tuple(sides[i][2] for sides in equalities)) for i in (0, 1))
    return start, end


def _join(condition: str) -> str:
    join_sides(condition)
    return condition


def _rules(rules: object) -> object:
    """One rule may stand alone, and YAML reads one with ": " in it as a name and its value."""
    entries = [rules] if isinstance(rules, str) else rules
    if not isinstance(entries, list):
        return entries
    return [
        "; ".join(f"{name}: {text}" for name, text in rule.items())
        if isinstance(rule, dict)
        else rule
        for rule in entries
        if rule
    ]


class SourceContext(_Entry):
    """A source's context file."""

    description: str = ""
    rules: Annotated[tuple[str, ...], BeforeValidator(_rules)] = ()
    tables: dict[str, TableNotes] = {}
    definitions: dict[str, Definition] = {}
    joins: tuple[Annotated[str, AfterValidator(_join)], ...] = ()
    search: dict[str, RecordSearch] = {}
    verified: tuple[VerifiedQuestion, ...] = ()


def _plain_values(node: Node | None) -> object:
    """Every scalar stays text, so that `no`, `010` and `2026-01-01` mean what they say."""
    if isinstance(node, SequenceNode):
        return [_plain_values(item) for item in node.value]
    if not isinstance(node, MappingNode):
        return node and node.value
    entries: dict[str, object] = {}
    for name, value in node.value:
        if not isinstance(name.value, str) or name.value in entries:
            cause = (
                f"it repeats {name.value}" if isinstance(name.value, str) else "a name is no text"
            )
            raise ConstructorError(None, None, cause, name.start_mark)
        # Programs that write YAML spell a blank so.
        is_blank = value.value in ("null", "~") and not value.style
        entries[name.value] = None if is_blank else _plain_values(value)
    return entries


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise ValueError(f"it repeats {name}")
    return dict(pairs)


def is_json(text: str) -> bool:
    """YAML refuses the tabs that JSON is often indented with, and misreads `//` comments."""
    return bool(re.match(r'\s*(\{\s*["/]|/[/*])', text))


def read_context(path: Path) -> SourceContext:
    text = read_text(path)
    language = "JSON" if is_json(text) else "YAML"
    try:
        content = (
            json.loads(text, object_pairs_hook=_without_repeats)
            if language == "JSON"
            else _plain_values(YAML(typ="base", pure=True).compose(text))
        )
    except json.JSONDecodeError as error:
        raise syntax_error(path, language, text, error.lineno, error.msg) from error
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = "" if isinstance(error, ConstructorError) else _YAML_ADVICE
        raise syntax_error(path, language, text, line, error.problem or "", advice) from error
    except (ValueError, RecursionError, YAMLError) as error:
        cause = one_line(str(error))
        raise SettingsError(f"{path} is not valid {language}: {cause}") from error
    if not isinstance(content or {}, dict):
        raise SettingsError(f"{path} should hold entries such as tables, definitions and verified.")
    return validated(SourceContext, content or {}, str(path))
