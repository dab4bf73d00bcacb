"""Each command, declared once. Help, the shell and Discord's slash commands are built from this.

`threadquery --help` imports this file, so a handler's module loads only when it is first used.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from core.context.run import RunContext
    from core.types.reply import Part

Handler = Callable[["RunContext", str], Awaitable[tuple["Part", ...]]]


@dataclass(frozen=True)
class Argument:
    """The free text that follows a command's name."""

    name: str
    help: str
    required: bool = False
    completes: bool = False
    """Values can be offered as it is typed."""


@dataclass(frozen=True)
class Option:
    """A command's `--name` switch or value."""

    name: str
    help: str
    takes_value: bool = False
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Command:
    """One command. `handled_by` names its function, as `module:function`."""

    name: str
    summary: str
    handled_by: str
    argument: Argument | None = None
    takes_source: bool = False
    options: tuple[Option, ...] = ()
    takes_files: bool = False
    for_agents: bool = False
    """It may be run over MCP. Whatever it could change calls `require_person` first."""

    @property
    def handler(self) -> Handler:
        return cast(Handler, resolve_name(f"core.commands.{self.handled_by}"))

    @property
    def usage(self) -> str:
        if self.argument is None:
            return self.name
        argument = self.argument.name.upper()
        return f"{self.name} {argument if self.argument.required else f'[{argument}]'}"


_SHARED = Option("shared", "The documents that every channel reads")
_SINCE = Option("since", "From this day on, as 2026-01-31", takes_value=True)

COMMANDS = (
    Command(
        "ask",
        "Ask a question in plain words",
        "ask:ask",
        Argument("question", "What you want to know", required=True),
        takes_source=True,
        for_agents=True,
    ),
    Command(
        "query",
        "Run your own read-only SQL or Cypher",
        "ask:query",
        Argument("query", "One SQL or Cypher statement", required=True),
        takes_source=True,
        for_agents=True,
    ),
    Command(
        "why",
        "Find what accounts for a change in a number",
        "ask:why",
        Argument("question", "Such as: did revenue drop in May? Or a query"),
        takes_source=True,
        for_agents=True,
    ),
    Command(
        "sources", "List the databases that can be asked here", "overview:sources", for_agents=True
    ),
    Command(
        "schema",
        "Show the tables, one table, or those that a question needs",
        "schema:schema",
        Argument("topic", "A source, a table or a question", completes=True),
        takes_source=True,
        for_agents=True,
    ),
    Command("forget", "Forget this channel's conversation", "overview:forget"),
    Command(
        "runs",
        "List this channel's recent runs, or show one",
        "audit:runs",
        Argument("run", "A run's id, or all"),
        options=(Option("person", "With all: only this person's, by id or name", True), _SINCE),
    ),
    Command(
        "usage",
        "Admins: questions, outcomes, votes, tokens and money",
        "audit:usage",
        options=(
            Option("by", "What to add up by", True, choices=("person", "channel", "source", "day")),
            _SINCE,
        ),
    ),
    Command(
        "metrics",
        "List the governed metrics, or show one",
        "metrics:metrics",
        Argument("name", "A metric's name"),
        takes_source=True,
        for_agents=True,
    ),
    Command(
        "remember",
        "Propose a definition or a rule for a source; or list, accept, remove, export",
        "remember:remember",
        Argument("text", "Such as: an active customer is one who paid this year. Or accept ID"),
        takes_source=True,
    ),
    Command(
        "verify",
        "Admins: keep an answer as a verified question; or list, remove, export, queue",
        "verify:verify",
        Argument(
            "what",
            "[RUN] [as WORDING] [```query```]; list, remove, export; queue, accept, dismiss",
        ),
        takes_source=True,
    ),
    Command(
        "ingest",
        "Keep an attached file or pasted text: a document to search, or a table to query",
        "ask:ingest",
        Argument("text", "The text to keep or, in a shell, a file or folder"),
        options=(
            _SHARED,
            Option("name", "What to call it", takes_value=True),
            Option("dates", "How a table writes 01/02/2026", True, ("day-first", "month-first")),
            Option("decimal", "A table's decimal sign", True, ("point", "comma")),
        ),
        takes_files=True,
    ),
    Command(
        "files",
        "List this channel's uploaded tables, or remove a file",
        "files:files",
        Argument("what", "remove NAME"),
        options=(_SHARED,),
        for_agents=True,
    ),
    Command(
        "docs",
        "List this channel's documents, or remove one",
        "documents:docs",
        Argument("what", "remove NAME, or reindex", completes=True),
        options=(_SHARED,),
        for_agents=True,
    ),
    Command(
        "search",
        "Search the documents, and records by description",
        "ask:search",
        Argument("question", "What to look for", required=True),
        takes_source=True,
        options=(Option("strategy", "How to search", True, choices=("hybrid", "vector", "graph")),),
        for_agents=True,
    ),
    Command(
        "validate",
        "Check the quality of the knowledge graph, or of a source",
        "ask:validate",
        Argument("what", "documents, or a source and perhaps its tables", completes=True),
        takes_source=True,
        options=(_SHARED,),
        for_agents=True,
    ),
    Command(
        "gaps",
        "Propose missing relations; admins accept, reject and undo them",
        "documents:gaps",
        Argument("what", "A graph source or a name; or accept ID, reject ID, undo ID, decisions"),
        takes_source=True,
        options=(_SHARED,),
    ),
    Command(
        "report",
        "Write a report from the data and the documents",
        "ask:report",
        Argument("topic", "What it is about", required=True),
        takes_source=True,
        options=(Option("keep", "Also ingest it, marked as generated"),),
        for_agents=True,
    ),
    Command(
        "health",
        "Report on the sources and on me, and on what has changed",
        "ask:health",
        takes_source=True,
    ),
    Command(
        "schedule",
        "Post health, a report or an answer here regularly; or list and manage",
        "schedule.command:schedule",
        Argument(
            "what",
            "Such as: health weekdays at 9:00. Or pause, resume, run or delete ID",
            completes=True,
        ),
        takes_source=True,
    ),
    Command(
        "watch",
        "Alert here when a value crosses a threshold or is unusual, or a query returns rows",
        "schedule.command:watch",
        Argument(
            "what",
            "QUERY above 100 every hour, or unusual QUESTION. Or pause, resume, run or delete ID",
            completes=True,
        ),
        takes_source=True,
        options=(
            Option("above", "Alert when the value is above this", takes_value=True),
            Option("below", "Alert when the value is below this", takes_value=True),
            Option("sensitivity", "For unusual: how readily", True, ("low", "normal", "high")),
            Option("only", "For unusual: in one direction", True, ("drops", "rises")),
        ),
    ),
    Command("help", "Show what I can do", "overview:help_", for_agents=True),
)
