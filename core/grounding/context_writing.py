"""Writes context files: a first draft, and what was kept in chat added to an existing one."""

import io
import json
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from filelock import FileLock
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedBase, CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import LiteralScalarString

from core.grounding.context_file import is_json, read_context
from core.grounding.grounder import Grounder
from core.grounding.layers import same_term
from core.grounding.wording import plain
from core.types.errors import SettingsError
from core.types.operator_files import read_text
from core.types.schema import Link, TableSchema
from core.types.text import one_line
from core.types.visibility import Visibility
from memory.records import SavedQuestion, TaughtNote

_OPENING = """\
# What your team knows that the database does not say. Blank entries are ignored.
# What this source is about, in a sentence.
description: ''

# What holds for every question, as in
#   - Leave out test accounts.
rules:

# Business terms, as in
#   revenue: SUM(orders.total) of the orders that are not cancelled
definitions:
"""
_JOINS = """\
# Joins that have no foreign key, as in
#   - orders.buyer = customers.id
# Any that are listed here were inferred from names, and are used even if they are left out.
"""
_TABLES = """\
# Synonyms are the words that your team uses for a table, as in [client, buyer].
"""


def export_questions(path: Path, questions: Iterable[SavedQuestion]) -> None:
    """An entry with the same wording gives way."""

    def add(content: dict[str, Any]) -> None:
        entries = content["verified"] = content.get("verified") or []
        for kept in questions:
            _put(entries, kept)

    _rewrite(path, add)


def export_notes(path: Path, notes: Iterable[tuple[TaughtNote, str]]) -> None:
    """Each comes with its origin, which YAML keeps as a comment. An older definition gives way."""

    def add(content: dict[str, Any]) -> None:
        for note, origin in notes:
            entries, place = (_put_definition if note.term else _put_rule)(content, note)
            if isinstance(entries, CommentedBase):
                entries.yaml_add_eol_comment(one_line(origin), place)

    _rewrite(path, add)


def _put_definition(content: dict[str, Any], note: TaughtNote) -> tuple[object, str | int]:
    entries = content["definitions"] = content.get("definitions") or CommentedMap()
    term = next((term for term in entries if same_term(str(term), note.term)), note.term)
    if isinstance(entries.get(term), dict):
        entries[term]["meaning"] = note.text
        return entries[term], "meaning"
    entries[term] = note.text
    return entries, term


def _put_rule(content: dict[str, Any], note: TaughtNote) -> tuple[object, str | int]:
    rules = content.get("rules") or CommentedSeq()
    rules = content["rules"] = CommentedSeq([rules]) if isinstance(rules, str) else rules
    if note.text not in rules:
        rules.append(note.text)
    return rules, rules.index(note.text)


def _rewrite(path: Path, change: Callable[[dict[str, Any]], None]) -> None:
    """The file is replaced whole, or not at all."""
    path = path.resolve()
    draft = path.with_name(f".new.{path.name}")
    try:
        with FileLock(path.with_name(f".{path.name}.lock")):
            read_context(path)
            draft.write_text(_rewritten(path, change), encoding="utf-8")
            read_context(draft)
            shutil.copymode(path, draft)
            draft.replace(path)
    except OSError as error:
        raise SettingsError(
            f"{path.name} cannot be written: {error.strerror}. Make its folder writable."
        ) from error


def _rewritten(path: Path, change: Callable[[dict[str, Any]], None]) -> str:
    yaml, text = YAML(), read_text(path)
    as_json = is_json(text) or (path.suffix.casefold() == ".json" and text.strip() in ("", "{}"))
    yaml.preserve_quotes, yaml.width = True, 1000
    yaml.indent(mapping=2, sequence=4, offset=2)
    try:
        content = json.loads(text.strip() or "{}") if as_json else yaml.load(text)
    except ValueError as error:
        raise SettingsError(f"{path.name} has an impossible date ({error}). Quote it.") from error
    # A file of comments alone has no node for them to hang on.
    comments = f"{text}\n" if content is None and text.strip() else ""
    content = content or {}
    change(content)
    if as_json:
        return json.dumps(content, indent=2, ensure_ascii=False) + "\n"
    written = io.StringIO()
    yaml.dump(content, written)
    return comments + written.getvalue()


def _put(entries: list[dict[str, Any]], kept: SavedQuestion) -> None:
    query = LiteralScalarString(kept.query)
    for entry in entries:
        others = [w for w in entry["questions"] if plain(str(w)) != plain(kept.question)]
        if not others:
            entry["query"] = query
            return
        if len(others) < len(entry["questions"]):
            entry["questions"] = others
    entries.append({"questions": [kept.question], "query": query})


async def draft_context(grounder: Grounder, visibility: Visibility) -> str:
    schema = await grounder.schema(visibility)
    sections = [_OPENING]
    if schema.dialect != "cypher":
        joins = [_condition(link) for link in schema.links if link.inferred]
        sections.append(_JOINS + (_yaml({"joins": joins}) if joins else "joins:\n"))
    sections.append(_TABLES + _yaml({"tables": _tables(schema.tables)}))
    return "\n".join(sections)


def _condition(link: Link) -> str:
    pairs = zip(link.start_columns, link.end_columns, strict=True)
    return " AND ".join(f"{link.start}.{left} = {link.end}.{right}" for left, right in pairs)


def _tables(tables: Iterable[TableSchema]) -> dict[str, object]:
    return {
        table.name: {
            "description": table.comment,
            "synonyms": [],
            "columns": {column.name: column.comment for column in table.columns},
        }
        for table in tables
    }


def _yaml(content: object) -> str:
    yaml, written = YAML(), io.StringIO()
    yaml.width = 100
    yaml.dump(content, written)
    return written.getvalue()
