"""Each command, declared once. Help, the shell and Discord's slash commands are built from this.

`threadquery --help` imports this file, so a handler's module loads only when it is first used.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from core.call import Call
    from core.reply import Part

Handler = Callable[["Call", str], Awaitable[tuple["Part", ...]]]


@dataclass(frozen=True)
class Argument:
    name: str
    help: str
    required: bool = False


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    handled_by: str
    argument: Argument | None = None
    takes_source: bool = False

    @property
    def handler(self) -> Handler:
        return cast(Handler, resolve_name(f"core.commands.{self.handled_by}"))

    @property
    def usage(self) -> str:
        if self.argument is None:
            return self.name
        argument = self.argument.name.upper()
        return f"{self.name} {argument if self.argument.required else f'[{argument}]'}"


COMMANDS = (
    Command(
        "ask",
        "Ask a question in plain words",
        "ask:ask",
        Argument("question", "What you want to know", required=True),
        takes_source=True,
    ),
    Command(
        "query",
        "Run your own read-only SQL or Cypher",
        "ask:query",
        Argument("query", "One SQL or Cypher statement", required=True),
        takes_source=True,
    ),
    Command("sources", "List the databases that can be asked here", "sources:sources"),
    Command(
        "schema",
        "Show the tables, one table, or those that a question needs",
        "schema:schema",
        Argument("topic", "A source, a table or a question"),
        takes_source=True,
    ),
    Command("forget", "Forget this channel's conversation", "forget:forget"),
    Command(
        "runs",
        "List this channel's recent runs, or show one",
        "runs:runs",
        Argument("run", "A run's id, or all"),
    ),
    Command(
        "verify",
        "Admins: keep an answer as a verified question; or list, remove, export",
        "verify:verify",
        Argument("what", "[RUN] [as WORDING] [```corrected query```], or list, remove ID, export"),
        takes_source=True,
    ),
    Command("help", "Show what I can do", "help:help_"),
)
