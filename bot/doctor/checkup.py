"""Runs every check side by side. It does not open the app, which may be what is broken."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial

from bot.doctor import models, sources, stores
from bot.doctor.findings import Finding, Findings
from bot.doctor.printing import Printer
from bot.settings import Settings
from core.errors import ThreadqueryError
from core.text import shorten
from memory.store import StoreUnavailable

_SECONDS = 45
_EMBEDDED_GRAPH_SECONDS = 120
_DETAIL_CHARACTERS = 300


@dataclass(frozen=True)
class Check:
    title: str
    run: Callable[[], Findings]
    seconds: float = _SECONDS


async def run_doctor(settings: Settings) -> int:
    """The exit status: 1 if a check failed. Warnings alone give 0."""
    return await run_checks(list(_checks(settings)), Printer(settings.redact))


async def run_checks(checks: Sequence[Check], printer: Printer) -> int:
    """Each is printed as soon as it and those before it are done."""
    found: list[Finding] = []
    running = [asyncio.create_task(_outcome(check, printer.redact)) for check in checks]
    try:
        for check, outcome in zip(checks, running, strict=True):
            printer.title(check.title)
            for finding in await outcome:
                printer.finding(finding)
                found.append(finding)
    finally:
        for outcome in running:
            outcome.cancel()
        await asyncio.gather(*running, return_exceptions=True)
    printer.summary(found)
    return int(any(finding.level == "failed" for finding in found))


async def _outcome(check: Check, redact: Callable[[str], str]) -> list[Finding]:
    found = []
    try:
        async with asyncio.timeout(check.seconds), aclosing(check.run()) as findings:
            async for finding in findings:
                found.append(finding)
        return found
    except (ThreadqueryError, StoreUnavailable) as error:
        failure = str(error)
    except TimeoutError:
        failure = (
            f"There was no answer within {check.seconds:g} s. Check its address, that no firewall "
            "drops the connection, and that it is not overloaded."
        )
    except Exception as error:  # noqa: BLE001 (one failure must not hide another)
        # Masked first, since a secret that is cut short is no longer recognised.
        detail = shorten(redact(f"{type(error).__name__}: {error}"), _DETAIL_CHARACTERS)
        failure = (
            f"The check broke off ({detail}). Check its settings; if they are right, report it."
        )
    return [*found, Finding("failed", failure)]


def _checks(settings: Settings) -> Iterator[Check]:
    """Slow libraries are imported here, before any check's deadline has started to run."""
    yield Check("Settings", partial(sources.check_settings, settings))
    for name in settings.sources:
        yield Check(f"Source {name}", partial(sources.check_source, settings, name))
    model_seconds = settings.limits.model_seconds + _SECONDS
    if settings.endpoint:
        models.load_clients()
    yield Check("Model", partial(models.check_model, settings), model_seconds)
    yield Check("Embeddings", partial(models.check_embeddings, settings), model_seconds)
    yield Check("Home folder", partial(stores.check_home, settings))
    yield Check("Memory and queue", partial(stores.check_memory, settings))
    graph_seconds = _SECONDS if settings.knowledge_url else _EMBEDDED_GRAPH_SECONDS
    yield Check("Knowledge graph", partial(stores.check_knowledge, settings), graph_seconds)
    if settings.slack:
        from bot.adapters.slack.checkup import check_slack

        yield Check("Slack", partial(check_slack, settings.slack))
    else:
        yield Check("Slack", partial(_not_set_up, "SLACK_BOT_TOKEN"))
    if settings.discord_token:
        from bot.adapters.discord.checkup import check_discord

        token = settings.discord_token.get_secret_value()
        yield Check("Discord", partial(check_discord, token, settings.access))
    else:
        yield Check("Discord", partial(_not_set_up, "DISCORD_TOKEN"))


async def _not_set_up(variable: str) -> Findings:
    yield Finding("note", f"Not in use: {variable} is not set.")
