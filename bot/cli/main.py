"""The threadquery command's arguments. Nothing heavy is imported until they have been read."""

import argparse
import atexit
import gc
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from core.commands.catalog import COMMANDS, Option


def main(arguments: Sequence[str] | None = None) -> None:
    options = build_parser().parse_args(arguments)
    collect_garbage_sparingly()
    from bot.cli.shell import run

    sys.exit(run(options))


def collect_garbage_sparingly() -> None:
    """Walking the libraries' objects, as they load and again at exit, is a third of a command."""
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="threadquery", description="Ask your databases in Slack and Discord."
    )
    parser.add_argument("--version", action="version", version=version("threadquery"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=f"{summary}.")

    _add_conversation_options(add("chat", "Talk to the bot in this terminal"))

    serve = add("serve", "Answer in Slack, in Discord and over HTTP")
    serve.add_argument("--host", default="127.0.0.1", help="address to listen on (%(default)s)")
    serve.add_argument("--port", type=_port, default=8000, help="port to listen on (%(default)s)")

    worker = add("worker", "Answer questions from the queue in Redis")
    worker.add_argument("--host", default="127.0.0.1", help="address to listen on (%(default)s)")
    worker.add_argument("--port", type=_port, help="serve health and metrics on this port")

    _add_conversation_options(add("mcp", "Offer the tools to an agent, by MCP on stdin and stdout"))

    add("doctor", "Check the sources, the model, the stores and the platforms")

    for command in COMMANDS:
        shell = add(command.name, command.summary)
        shell.set_defaults(words=[])
        if command.argument:
            shell.add_argument(
                "words",
                nargs="+" if command.argument.required else "*",
                metavar=command.argument.name.upper(),
                help=command.argument.help,
            )
        for option in command.options:
            _add_option(shell, option)
        _add_conversation_options(shell)
        shell.add_argument("--json", action="store_true", help="print the result as JSON")

    evaluation = add("eval", "Score answers against reference queries")
    evaluation.add_argument(
        "file",
        nargs="?",
        type=Path,
        metavar="FILE",
        help="JSON Lines of question, query and db; without it, re-run the verified questions",
    )
    evaluation.add_argument("--source", help="the database to ask, whatever db says")
    evaluation.add_argument(
        "--compare", type=Path, metavar="REPORT", help="what changed since this --json report"
    )
    evaluation.add_argument("--fresh", action="store_true", help="do not resume an earlier try")
    evaluation.add_argument("--json", action="store_true", help="print the result as JSON")

    context = add("context", "Print a draft of a source's context file")
    context.add_argument("--source", help="the database to describe")

    load = add("load", "Load a sample data set as a graph")
    load.add_argument("dataset", choices=["northwind"])
    load.add_argument("folder", type=Path, metavar="DIR", help="the folder of its CSV files")
    load.add_argument("--into", metavar="URL", help="a Neo4j, instead of the embedded graph")
    return parser


def _add_option(parser: argparse.ArgumentParser, option: Option) -> None:
    flag, into = f"--{option.name}", f"option_{option.name}"
    if option.takes_value:
        shown = None if option.choices else option.name.upper()
        choices = option.choices or None
        parser.add_argument(flag, dest=into, choices=choices, metavar=shown, help=option.help)
    else:
        parser.add_argument(flag, dest=into, action="store_const", const="", help=option.help)


def _add_conversation_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--source", help="the database to ask")
    parser.add_argument("--channel", help="ask as a member of this channel, with its memory")


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 65536):
        raise argparse.ArgumentTypeError(f"{text} is not a port from 0 to 65535")
    return int(text)
