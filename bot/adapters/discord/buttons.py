"""Buttons and dialogs. All that a press means is in its `custom_id`, so a restart loses nothing."""

import re
from collections.abc import Sequence
from typing import Any, Self, cast, get_args

import discord
from discord import ui

from bot.adapters.discord.render.pages import Button
from bot.render.captions import DIALOGS
from core.types.request import Action, Press

_ACTION_AND_RUN = rf"(?P<action>{'|'.join(get_args(Action))}):(?P<run_id>[^:]+)"
_DIALOG_ID = re.compile(f"dialog:{_ACTION_AND_RUN}")
_DIALOG_CHARACTERS = 4000


class ReplyButton(
    ui.DynamicItem[ui.Button[ui.View]], template=rf"press:{_ACTION_AND_RUN}:(?P<text>\d*)"
):
    """A button under a reply. It keeps working after a restart."""

    def __init__(self, label: str | None, press: Press, row: int | None = None) -> None:
        styles = discord.ButtonStyle
        button: ui.Button[ui.View] = ui.Button(
            label=label,
            style=styles.primary if press.action == "choice" else styles.secondary,
            custom_id=f"press:{press.action}:{press.run_id}:{press.text}",
        )
        super().__init__(button, row=row)
        self._press = press

    @classmethod
    async def from_custom_id(
        cls, interaction: discord.Interaction, item: ui.Item[Any], match: re.Match[str], /
    ) -> Self:
        return cls(None, _press(match, match["text"]))

    async def callback(self, interaction: discord.Interaction) -> None:
        if self._press.action in DIALOGS:
            await interaction.response.send_modal(_dialog(self._press))
        else:
            interaction.client.dispatch("press", interaction, self._press)


def view_of(rows: Sequence[Sequence[Button]]) -> ui.View:
    view = ui.View(timeout=None)
    for number, row in enumerate(rows):
        for button in row:
            view.add_item(ReplyButton(button.label, button.press, number))
    # discord.py keeps no stopped view in memory. The presses still reach `ReplyButton`.
    view.stop()
    return view


def submitted_press(interaction: discord.Interaction) -> Press | None:
    """Read from the raw event: discord.py knows only the dialogs that this process opened."""
    if interaction.type is not discord.InteractionType.modal_submit:
        return None
    data = cast(dict[str, Any], interaction.data)
    if match := _DIALOG_ID.fullmatch(data["custom_id"]):
        typed = (label["component"].get("value") or "" for label in data["components"])
        return _press(match, "".join(typed).strip())
    return None


def _press(match: re.Match[str], text: str) -> Press:
    return Press(cast(Action, match["action"]), match["run_id"], text)


def _dialog(press: Press) -> ui.Modal:
    words = DIALOGS[press.action]
    field: ui.TextInput[ui.Modal] = ui.TextInput(
        custom_id="text",
        style=discord.TextStyle.paragraph if press.action == "bad" else discord.TextStyle.short,
        placeholder=words.example,
        required=words.required,
        max_length=_DIALOG_CHARACTERS,
    )
    dialog = ui.Modal(title=words.title, custom_id=f"dialog:{press.action}:{press.run_id}")
    dialog.add_item(ui.Label(text=words.label, component=field))
    dialog.stop()
    return dialog
