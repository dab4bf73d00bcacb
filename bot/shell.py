"""What each shell command does once its arguments are read."""

import asyncio
import json
import logging
import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Callable
from logging.handlers import RotatingFileHandler

from bot.adapters.terminal import Terminal, operator_request
from bot.app import App, make_home, open_app
from bot.loading import load_northwind
from bot.logs import JsonFormatter, RedactingFormatter, start_logging
from bot.render.summary import summary
from bot.settings import Settings, load_settings
from core.analysis.routing import without_standby
from core.call import Call
from core.errors import BadInput, ThreadqueryError
from core.redaction import Redactor
from core.text import printable

_INTERRUPTED = 130
_SERVICES = ("serve", "worker")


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
        from bot.serve import serve, work

        formatter = RedactingFormatter if sys.stderr.isatty() else JsonFormatter
        start_logging(formatter(settings.redact), logging.StreamHandler())
        await (serve if options.command == "serve" else work)(settings, options.host, options.port)
        return 0
    if options.command == "doctor":
        from bot.doctor.checkup import run_doctor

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
            from bot.evaluation import evaluate

            return await evaluate(app, settings, options)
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
    from core.analysis.grounding.draft import draft_context

    call = Call(operator_request("", source=source), app.services)
    clearance, *others = without_standby(call.candidates())
    if others:
        raise BadInput(f"Name one of these with --source: {', '.join(call.clearances)}.")
    return await draft_context(clearance.configured.grounder, clearance.asker)
