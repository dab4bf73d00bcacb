"""A reply as Markdown, in which no text of a row, a query or a model becomes markup."""

import re
from typing import assert_never

from bot.render.captions import query_caption
from core.cells import to_text
from core.reply import Choices, Notice, Part, Query, Reply, Table, Text
from core.text import printable

_SHOWN_ROWS = 100
# An underscore inside a word is no markup, and names are full of them.
_MARKUP = re.compile(
    r"[\\`*\[\]<|~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^[ \t]*[#>=+]|^[ \t]*-(?!\d)|:(?=//)",
    re.MULTILINE,
)


def to_markdown(reply: Reply) -> str:
    return "\n\n".join(map(_block, reply.parts))


def _block(part: Part) -> str:
    match part:
        case Text():
            return _escaped(part.text).replace("\n", "  \n")
        case Notice():
            return "> " + _escaped(part.text).replace("\n", "  \n> ")
        case Choices():
            return "\n".join([_escaped(part.prompt), *(f"- {_inline(o)}" for o in part.options)])
        case Query():
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", part.text))])
            code = f"{fence}{part.language}\n{printable(part.text)}\n{fence}"
            return f"{code}\n{_inline(query_caption(part))}"
        case Table():
            return _table(part)
        case _:
            assert_never(part)


def _table(table: Table) -> str:
    cells = [
        [_inline(column) for column in table.columns],
        ["---"] * len(table.columns),
        *([_inline(to_text(cell)) for cell in row] for row in table.rows[:_SHOWN_ROWS]),
    ]
    lines = [f"| {' | '.join(row)} |" for row in cells]
    if len(table.rows) > _SHOWN_ROWS:
        lines.append(f"\nShowing {_SHOWN_ROWS} of {len(table.rows):,} rows.")
    return "\n".join(lines)


def _inline(text: str) -> str:
    return _escaped(text.replace("\n", " "))


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", printable(text))
