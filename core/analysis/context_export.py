"""Adding verified questions to a context file, with its comments and order kept."""

import io
import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from filelock import FileLock
from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import LiteralScalarString

from core.analysis.context_file import is_json, read_context
from core.analysis.wording import plain
from core.errors import SettingsError
from core.operator_files import read_text
from memory.records import KeptQuestion


def export_questions(path: Path, questions: Iterable[KeptQuestion]) -> None:
    """An entry with the same wording gives way. The file is replaced whole, or not at all."""
    path = path.resolve()
    draft = path.with_name(f".new.{path.name}")
    try:
        with FileLock(path.with_name(f".{path.name}.lock")):
            read_context(path)
            draft.write_text(_rewritten(path, questions), encoding="utf-8")
            read_context(draft)
            shutil.copymode(path, draft)
            draft.replace(path)
    except OSError as error:
        raise SettingsError(
            f"{path.name} cannot be written: {error.strerror}. Make its folder writable."
        ) from error


def _rewritten(path: Path, questions: Iterable[KeptQuestion]) -> str:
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
    entries = content["verified"] = content.get("verified") or []
    for kept in questions:
        _put(entries, kept)
    if as_json:
        return json.dumps(content, indent=2, ensure_ascii=False) + "\n"
    written = io.StringIO()
    yaml.dump(content, written)
    return comments + written.getvalue()


def _put(entries: list[dict[str, Any]], kept: KeptQuestion) -> None:
    query = LiteralScalarString(kept.query)
    for entry in entries:
        others = [w for w in entry["questions"] if plain(str(w)) != plain(kept.question)]
        if not others:
            entry["query"] = query
            return
        if len(others) < len(entry["questions"]):
            entry["questions"] = others
    entries.append({"questions": [kept.question], "query": query})
