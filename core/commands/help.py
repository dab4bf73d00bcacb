"""`help`."""

from core.analysis.suggestions import introduction
from core.call import Call
from core.commands.catalog import COMMANDS
from core.reply import Part, Text


async def help_(call: Call, _: str) -> tuple[Part, ...]:
    about, *rest = await introduction(call)
    commands = "\n".join(
        f"{call.command(command.usage)}: {command.summary}" for command in COMMANDS
    )
    naming = "To choose a source, put its name and a colon in front of the question."
    return (about, Text(commands), Text(naming), *rest)
