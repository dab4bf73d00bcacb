"""The buttons under a reply, and the options that some of them stand for."""

from collections.abc import Iterator, Sequence
from functools import partial

import wcwidth

from bot.render.buttons import LABELS
from bot.render.discord.pages import Button
from bot.render.discord.text import fit, marked
from core.reply import Choices, Reply
from core.request import Press
from core.text import printable, shorten

_PER_ROW = 5
_ROWS = 5
# Discord allows 80, but a phone shows about this much. Its longest label then has under 80
# UTF-16 units too.
_LABEL_CHARACTERS = 34


def button_rows(reply: Reply) -> tuple[tuple[Button, ...], ...]:
    """Options for which there is no room stay in the text, to be typed."""
    if not reply.run_id:
        return ()
    actions = _in_rows(
        [Button(LABELS[each], Press(each, reply.run_id)) for each in dict.fromkeys(reply.buttons)]
    )
    numbered = not _speak_for_themselves(reply)
    choices = [
        Button(
            f"{number}. {shorten(option, _LABEL_CHARACTERS)}".rstrip() if numbered else option,
            Press("choice", reply.run_id, str(number)),
        )
        for number, option in enumerate(_options(reply), start=1)
    ]
    return _in_rows(choices)[: _ROWS - len(actions)] + actions


def option_lines(reply: Reply, position: int, choices: Choices) -> Iterator[str]:
    """For the part at `position`."""
    if reply.run_id and _speak_for_themselves(reply):
        return
    earlier = len(_options(Reply(reply.parts[:position])))
    for number, option in enumerate(choices.options, start=earlier + 1):
        # Discord would renumber a list of its own.
        mark = f"**{number}.**" if reply.run_id else "-"
        yield from fit(" ".join(option.split()), partial(marked, mark))


def _options(reply: Reply) -> list[str]:
    return [
        " ".join(printable(option).split())
        for part in reply.parts
        if isinstance(part, Choices)
        for option in part.options
    ]


def _speak_for_themselves(reply: Reply) -> bool:
    """A few short options, right under their prompt, need no list beside their buttons."""
    options = _options(reply)
    last = reply.parts[-1] if reply.parts else None
    return (
        isinstance(last, Choices)
        and len(last.options) == len(options) <= _PER_ROW
        and all(wcwidth.width(each) > 0 and len(each) <= _LABEL_CHARACTERS for each in options)
    )


def _in_rows(buttons: Sequence[Button]) -> tuple[tuple[Button, ...], ...]:
    return tuple(tuple(buttons[at : at + _PER_ROW]) for at in range(0, len(buttons), _PER_ROW))
