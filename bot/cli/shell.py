"""What each shell command does once its arguments are read."""

import asyncio
import json
import logging
import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from logging.handlers import RotatingFileHandler
from pathlib import Path

from bot.adapters.terminal import Terminal, operator_request
from bot.app.environment import checked_url
from bot.app.logs import JsonFormatter, RedactingFormatter, start_logging
from bot.app.settings import Settings, load_settings
from bot.app.wiring import App, embedded_graph, make_home, open_app
from bot.render.markdown import summary
from core.context.routing import without_standby
from core.context.run import RunContext
from core.demo import builtin
from core.demo.graph_writer import write_graph
from core.demo.northwind import read_northwind
from core.sources.bolt.address import BOLT_SCHEMES, BoltAddress
from core.types.errors import BadInput, Redactor, ThreadqueryError
from core.types.text import counted, printable

_INTERRUPTED = 130
_SERVICES = ("serve", "worker")


async def load_northwind(settings: Settings, folder: Path, into: str | None) -> str:
    """Returns what to tell the person."""
    address = _target(settings, into) if into else None
    graph = read_northwind(folder)
    if address:
        await write_graph(graph, address)
        where = address.uri
    else:
        embedded = embedded_graph(settings)
        try:
            await builtin.load_northwind(graph, embedded)
        finally:
            await embedded.close()
        where = "the embedded graph, as the source northwind"
    counts = ", ".join(f"{count:,} {name}" for name, count in graph.counts().items())
    rejoined = f"\nRejoined {counted(graph.rejoined, 'row')} that an unquoted comma had split."
    return f"Northwind is in {where}: {counts}.{rejoined if graph.rejoined else ''}"


def _target(settings: Settings, url: str) -> BoltAddress:
    """A URL without a password borrows the login of the configured source on that server."""
    try:
        address = BoltAddress.from_url(checked_url(url, BOLT_SCHEMES))
    except ValueError as error:
        raise BadInput(f"--into: {error}.") from None
    graphs = (s.url for s in settings.sources.values() if s.is_graph)
    for known in map(BoltAddress.from_url, graphs):
        if address.password is None and known.uri == address.uri:
            return replace(known, database=address.database or known.database)
    return address


def run(options: Namespace) -> int:
    """The exit status: 1 for a bad setting, or for a run that was refused or failed."""
    redact = Redactor()
    try:
        settings = load_settings()
        redact = settings.redact
        with asyncio.Runner(loop_factory=_loop_for(options.command)) as runner:
            status = runner.run(_dispatch(options, settings))
        sys.stdout.flush()
    except ThreadqueryError as error:
        print(f"threadquery: {printable(redact(str(error)))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would fail again flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status


def _loop_for(command: str) -> Callable[[], asyncio.AbstractEventLoop] | None:
    if command not in _SERVICES or sys.platform == "win32":
        return None
    import uvloop

    return uvloop.new_event_loop


async def _dispatch(options: Namespace, settings: Settings) -> int:
    if options.command in _SERVICES:
        from bot.cli.serve import serve, work

        formatter = RedactingFormatter if sys.stderr.isatty() else JsonFormatter
        start_logging(formatter(settings.redact), logging.StreamHandler())
        await (serve if options.command == "serve" else work)(settings, options.host, options.port)
        return 0
    if options.command == "doctor":
        from bot.cli.doctor.checkup import run_doctor

        start_logging(RedactingFormatter(settings.redact), logging.NullHandler())
        return await run_doctor(settings)

    # Beside a person's terminal, the log goes to a file.
    make_home(settings)
    log = RotatingFileHandler(
        settings.home / "shell.log", maxBytes=1_000_000, backupCount=1, encoding="utf-8", delay=True
    )
    start_logging(RedactingFormatter(settings.redact), log, logging.WARNING)
    if options.command == "load":
        print(await load_northwind(settings, options.folder, options.into))
        return 0

    async with open_app(settings) as app:
        if options.command == "eval":
            from bot.cli.evaluation import evaluate

            return await evaluate(app, settings, options)
        if options.command == "mcp":
            from bot.adapters.mcp.server import serve_stdio

            await serve_stdio(app, options.channel, options.source)
            return 0
        if options.command == "context":
            print(await _context_draft(app, options.source), end="")
            return 0
        terminal = Terminal(
            app.assistant,
            channel=options.channel,
            source=options.source,
            folder=settings.home / "files",
        )
        if options.command == "chat":
            return await terminal.chat(history=settings.home / "history")
        answer = await terminal.ask(_message(options), _command_options(options))
        if options.json:
            saved = await terminal.save(answer)
            print(json.dumps(summary(answer, saved.paths)))
            if saved.failure:
                print(f"threadquery: {printable(saved.failure)}", file=sys.stderr)
        else:
            await terminal.deliver(answer)
        return 1 if answer.run.error else 0


def _message(options: Namespace) -> str:
    words = options.words
    is_paths = options.command == "ingest" and len(words) > 1 and any(map(os.path.lexists, words))
    return f"/{options.command} {shlex.join(words) if is_paths else ' '.join(words)}".strip()


def _command_options(options: Namespace) -> dict[str, str]:
    return {
        name.removeprefix("option_"): value
        for name, value in vars(options).items()
        if name.startswith("option_") and value is not None
    }


async def _context_draft(app: App, source: str | None) -> str:
    from core.grounding.context_writing import draft_context

    ctx = RunContext(operator_request("", source=source), app.services)
    access, *others = without_standby(ctx.candidates())
    if others:
        raise BadInput(f"Name one of these with --source: {', '.join(ctx.usable_sources)}.")
    return await draft_context(access.configured.grounder, access.asker)
