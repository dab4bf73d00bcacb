"""Whether an operator's free text names something that an audience may not see."""

import re
from collections import defaultdict
from collections.abc import Iterable

from core.analysis.words import stems
from core.sources.schema import Schema
from core.sources.secrets.names import looks_secret

_DOTTED = re.compile(r"[^\W\d]\w*(?:\.[^\W\d]\w*)+")


def dotted_names(text: str) -> list[str]:
    return _DOTTED.findall(re.sub(r'["`]', "", text))


def all_names(schema: Schema) -> dict[str, tuple[str, str]]:
    """Each `table` and `table.column` in lower case, with its real table and column."""
    names = {f"{t.name}.{c.name}": (t.name, c.name) for t in schema.tables for c in t.columns}
    names |= {table.name: (table.name, "") for table in schema.tables}
    return {name.casefold(): place for name, place in names.items()}


class Secrecy:
    """It errs towards silence: "salaries" in a sentence counts as the hidden column `salary`."""

    def __init__(self, visible: Schema, whole: Schema, hidden_from_all: Iterable[str]) -> None:
        self._visible = all_names(visible)
        hidden = [place for name, place in all_names(whole).items() if name not in self._visible]
        for name in hidden_from_all:
            table, _, column = name.rpartition(".")
            hidden.append((table, column) if table else (name, ""))
        self._hidden = {".".join(filter(None, place)).casefold() for place in hidden}
        self._shown = {_phrase(c or t.rpartition(".")[2]) for t, c in self._visible.values()}
        self._owners: dict[str, set[str]] = defaultdict(set)
        for table, column in hidden:
            bare = table.rpartition(".")[2]
            self._owners[_phrase(column or bare)].add(_phrase(bare) if column else "")

    def allows(self, text: str, table: str = "") -> bool:
        """`table` is the one that the text describes."""
        if not text:
            return True
        if any(name.casefold() in self._hidden for name in dotted_names(text)):
            return False
        if any(looks_secret(w) and _phrase(w) not in self._shown for w in re.findall(r"\w+", text)):
            return False
        said = _phrase(text)
        subject = said + _phrase(table)
        # A name that a visible column has too is the hidden one only beside its own table.
        return not any(
            name not in self._shown or any(owner in subject for owner in owners)
            for name, owners in self._owners.items()
            if name in said
        )


def _phrase(text: str) -> str:
    return f" {' '.join(stems(text))} "
