"""The catalog's commands as Discord's slash commands."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass
from inspect import Parameter, Signature
from typing import Any

import discord
from discord import app_commands

from bot.adapters.discord.api import attachments_of
from core.commands.catalog import Command
from core.types.request import Attachment
from core.types.text import printable, shorten

# Of a description, and of a suggestion's label and value.
_MOST_CHARACTERS = 100
_MOST_SUGGESTIONS = 25


@dataclass(frozen=True)
class Invocation:
    """A command with the fields that are filled in so far."""

    command: str
    argument: str
    source: str | None
    options: Mapping[str, str]
    attachments: tuple[Attachment, ...]

    @property
    def text(self) -> str:
        return f"/{self.command} {self.argument}".rstrip()


OnCommand = Callable[[discord.Interaction, Invocation], Awaitable[None]]
OnTyping = Callable[[discord.Interaction, Invocation, str, str], Awaitable[list[tuple[str, str]]]]
"""Also takes the field, `source` or `argument`, and its text. Returns labels and values."""


@dataclass(frozen=True)
class _Field:
    name: str
    help: str
    kind: type = str
    required: bool = False
    choices: tuple[str, ...] = ()
    completes_as: str | None = None


def slash_command(
    command: Command, on_command: OnCommand, on_typing: OnTyping
) -> app_commands.Command[Any, ..., None]:
    async def callback(interaction: discord.Interaction, **_: object) -> None:
        await on_command(interaction, _invocation(command, interaction))

    def completer(field: str) -> Any:
        async def complete(
            interaction: discord.Interaction, typed: str
        ) -> list[app_commands.Choice[str]]:
            invocation = _invocation(command, interaction)
            return _suggestions(await on_typing(interaction, invocation, field, typed))

        return complete

    # discord.py reads a command's options from its callback's signature, and from nowhere else.
    parameters = [Parameter("interaction", Parameter.POSITIONAL_OR_KEYWORD)]
    for number, field in enumerate(_fields(command)):
        key = f"field_{number}"
        default = Parameter.empty if field.required else None
        parameters.append(
            Parameter(key, Parameter.KEYWORD_ONLY, default=default, annotation=field.kind)
        )
        app_commands.rename(**{key: field.name})(callback)
        app_commands.describe(**{key: shorten(field.help, _MOST_CHARACTERS)})(callback)
        if field.choices:
            choices = [app_commands.Choice(name=each, value=each) for each in field.choices]
            app_commands.choices(**{key: choices})(callback)
        if field.completes_as:
            app_commands.autocomplete(**{key: completer(field.completes_as)})(callback)
    callback.__signature__ = Signature(parameters)  # type: ignore[attr-defined]

    return app_commands.Command(
        name=command.name,
        description=shorten(command.summary, _MOST_CHARACTERS),
        callback=callback,
    )


def _fields(command: Command) -> Iterator[_Field]:
    if argument := command.argument:
        field = "argument" if argument.completes else None
        yield _Field(argument.name, argument.help, required=argument.required, completes_as=field)
    if command.takes_files:
        yield _Field("file", "The file to read", discord.Attachment)
    if command.takes_source:
        yield _Field("source", "The source to use; /sources lists them", completes_as="source")
    for option in command.options:
        kind = str if option.takes_value else bool
        yield _Field(option.name, option.help, kind, choices=option.choices)


def _invocation(command: Command, interaction: discord.Interaction) -> Invocation:
    given = dict(iter(interaction.namespace))
    return Invocation(
        command.name,
        argument=given.get(command.argument.name, "") if command.argument else "",
        source=given.get("source") or None,
        options={
            option.name: value if option.takes_value else ""
            for option in command.options
            if (value := given.get(option.name))
        },
        attachments=attachments_of(
            each for each in given.values() if isinstance(each, discord.Attachment)
        ),
    )


def _suggestions(found: list[tuple[str, str]]) -> list[app_commands.Choice[str]]:
    """A value that is too long is left out: cut short, it would name something else."""
    return [
        app_commands.Choice(name=name, value=value)
        for label, value in found
        if (name := shorten(printable(label), _MOST_CHARACTERS))
        and 0 < len(value) <= _MOST_CHARACTERS
    ][:_MOST_SUGGESTIONS]
