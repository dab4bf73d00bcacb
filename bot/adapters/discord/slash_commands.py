"""The catalog's commands as Discord's slash commands."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any

import discord
from discord import app_commands

from core.commands.catalog import Command
from core.text import shorten

OnCommand = Callable[[discord.Interaction, str, str | None], Awaitable[None]]
"""Takes the interaction, the command as text, and the source that was named."""

_DESCRIPTION_CHARACTERS = 100
_SOURCE_HELP = "The source to use; /sources lists them"


def slash_command(command: Command, on_command: OnCommand) -> app_commands.Command[Any, ..., None]:
    async def callback(
        interaction: discord.Interaction, argument: str = "", source: str | None = None
    ) -> None:
        await on_command(interaction, f"/{command.name} {argument}".rstrip(), source)

    # discord.py reads a command's options from its callback's signature, and from nowhere else.
    interaction, argument, source = inspect.signature(callback).parameters.values()
    parameters = [interaction]
    descriptions = {}
    if command.argument is not None:
        required = command.argument.required
        parameters.append(argument.replace(default=argument.empty) if required else argument)
        descriptions["argument"] = shorten(command.argument.help, _DESCRIPTION_CHARACTERS)
        app_commands.rename(argument=command.argument.name)(callback)
    if command.takes_source:
        parameters.append(source)
        descriptions["source"] = _SOURCE_HELP
    app_commands.describe(**descriptions)(callback)
    callback.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]

    return app_commands.Command(
        name=command.name,
        description=shorten(command.summary, _DESCRIPTION_CHARACTERS),
        callback=callback,
    )
