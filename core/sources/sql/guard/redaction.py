"""SQL that gives a column's values with their secrets masked, before a query can look at them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from core.sources.schema import Column
from core.sources.secrets.names import SECRET_HINT, SECRET_NAME, SECRET_NUMBER_NAME
from core.sources.secrets.values import MASK, VALUE_FOLLOWS
from core.sources.sql.catalog.secrets import kind_of
from core.sources.sql.dialects import Rules
from core.sources.sql.quoting import quote, string


@dataclass(frozen=True, kw_only=True)
class _Regexes:
    """How a dialect uses regular expressions. Each field is a format."""

    matches: str
    replaced: str
    """It keeps the first group of each match, and puts `mask` after it."""
    character: str = r"\u{:04x}"


_REGEXES = {
    "postgres": _Regexes(
        matches='{text}::text COLLATE "default" ~ {pattern}',
        replaced=r"regexp_replace({text}::text, {pattern}, '\1{mask}', 'g')",
    ),
    "mysql": _Regexes(
        matches="{text} REGEXP {pattern}",
        replaced="REGEXP_REPLACE({text}, {pattern}, "
        r"IF(VERSION() LIKE '%MariaDB%', '\\1{mask}', '$1{mask}'))",
        character=r"\x{{{:x}}}",
    ),
    # SQLite has none of its own, so its runner adds these two.
    "sqlite": _Regexes(
        matches="threadquery_matches({text}, {pattern})",
        replaced=r"threadquery_replace({text}, {pattern}, '\1{mask}')",
    ),
}
_MASKS = {"json": f'"{MASK}"', "array": "{}"}
_DEEPEST_SECRET = 8
_STRING = r'"(?:[^"\\]|\\.)*"'


def _nested(depth: int) -> str:
    inner = f"|{_nested(depth - 1)}" if depth > 1 else ""
    return rf'[\[{{](?:[^"\[\]{{}}]|{_STRING}{inner})*[\]}}]'


_JSON_SECRETS = (
    f'("{SECRET_NAME}"{VALUE_FOLLOWS})(?:{_STRING}|{_nested(_DEEPEST_SECRET)})',
    f'("{SECRET_NUMBER_NAME}"{VALUE_FOLLOWS})-?[0-9][0-9.e+-]*',
)


def redacted(
    column: Column, keys: Sequence[str], is_opened: bool, collation: str, rules: Rules
) -> str:
    """An item for a SELECT. It compares and sorts as the column does.

    `keys` are the columns that name a row's setting. `is_opened` masks inside JSON as well.
    """
    regexes, name, kind = _REGEXES[rules.name], quote(column.name, rules.name), kind_of(column)

    def matches(text: str, pattern: str) -> str:
        return regexes.matches.format(text=text, pattern=_literal(pattern, rules))

    cases = [f"WHEN {name} IS NULL THEN {name}"]
    for key in (quote(key, rules.name) for key in keys):
        mask = string(_MASKS.get(kind, MASK), rules.name)
        is_secret = f"{matches(key, SECRET_HINT)} AND {matches(key, f'^{SECRET_NAME}$')}"
        cases.append(f"WHEN {is_secret} THEN {mask}")
    if is_opened:
        text = name
        for pattern in _JSON_SECRETS:
            literal = _literal(pattern, rules)
            text = regexes.replaced.format(text=text, pattern=literal, mask=_MASKS["json"])
        if rules.name == "postgres":
            text = f"{text}::{column.type}" if "(" not in column.type else text
        cases.append(f"WHEN {matches(name, SECRET_HINT)} THEN {text}")
    value = f"CASE {' '.join(cases)} ELSE {name} END"
    if rules.name == "mysql" and kind == "json":
        value = f"CAST({value} AS JSON)"
    # In SQLite only a column or a cast turns the 5 of `value = 5` into text.
    elif rules.name == "sqlite" and re.search("char|clob|text", column.type, re.IGNORECASE):
        value = f"CAST({value} AS TEXT)"
    return f"{value}{f' COLLATE {collation}' if collation else ''} AS {name}"


def _literal(pattern: str, rules: Rules) -> str:
    """In ASCII, which every encoding has, and with both cases, which not every locale knows."""
    character = _REGEXES[rules.name].character

    def spelled(found: re.Match[str]) -> str:
        if found[0].isascii():
            return found[0]
        cases = {found[0], found[0].upper()}
        letters = {letter for case in cases for letter in case.strip("[]")}
        return (
            f"[{''.join(c if c.isascii() else character.format(ord(c)) for c in sorted(letters))}]"
        )

    return string("(?i)" + re.sub(r"\[\w+\]|[^\x00-\x7f]", spelled, pattern), rules.name)
