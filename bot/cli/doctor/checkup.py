"""Runs every check side by side. It does not open the app, which may be what is broken."""

import asyncio
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial

from rich.console import Console
from rich.text import Text

from bot.adapters.adapter import Diagnoses, Diagnosis, chat_packages
from bot.app.settings import Settings
from bot.cli.doctor import models, sources, stores
from core.types.errors import Redactor, ThreadqueryError
from core.types.text import counted, printable, shorten
from memory.store import StoreUnavailable

_STYLES = {"ok": "green", "note": "dim", "warning": "yellow", "failed": "bold red"}
_MARGIN = " " * 11
_NARROWEST, _WIDEST = 30, 100

_SECONDS = 45
_EMBEDDED_GRAPH_SECONDS = 120
_DETAIL_CHARACTERS = 300


class Printer:
    """Prints diagnoses: wrapped and coloured in a terminal, and one to a line in a pipe."""

    def __init__(self, redact: Redactor) -> None:
        self.redact = redact
        self._console = Console(soft_wrap=True)

    def title(self, title: str) -> None:
        self._console.print(Text(self._safe(title), "bold"))

    def finding(self, finding: Diagnosis) -> None:
        label = Text(f"  {finding.level}".ljust(len(_MARGIN)), _STYLES[finding.level])
        self._console.print(Text.assemble(label, self._wrapped(self._safe(finding.text))))
        for line in finding.to_copy:
            self._console.print(Text(f"{_MARGIN}  {self._safe(line)}", "cyan"))

    def summary(self, findings: Sequence[Diagnosis]) -> None:
        levels = [finding.level for finding in findings]
        failures, warnings = levels.count("failed"), levels.count("warning")
        line = f"{counted(failures, 'failure')}, {counted(warnings, 'warning')}."
        style = _STYLES["failed" if failures else "warning" if warnings else "ok"]
        self._console.print(Text(f"\n{line if failures or warnings else 'All is well.'}", style))

    def _safe(self, text: str) -> str:
        """A line break in a server's or a table's name could pass for a finding of its own."""
        return printable(self.redact(text)).replace("\n", " ")

    def _wrapped(self, text: str) -> str:
        if not self._console.is_terminal:
            return text
        width = min(max(self._console.width, _NARROWEST), _WIDEST) - len(_MARGIN)
        lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
        return f"\n{_MARGIN}".join(lines)


@dataclass(frozen=True)
class DoctorCheck:
    """One section of the doctor's report, with the time that it may take."""

    title: str
    run: Callable[[], Diagnoses]
    seconds: float = _SECONDS


async def run_doctor(settings: Settings) -> int:
    """The exit status: 1 if a check failed. Warnings alone give 0."""
    return await run_checks(list(_checks(settings)), Printer(settings.redact))


async def run_checks(checks: Sequence[DoctorCheck], printer: Printer) -> int:
    """Each is printed as soon as it and those before it are done."""
    found: list[Diagnosis] = []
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


async def _outcome(check: DoctorCheck, redact: Callable[[str], str]) -> list[Diagnosis]:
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
    return [*found, Diagnosis("failed", failure)]


def _checks(settings: Settings) -> Iterator[DoctorCheck]:
    """Slow libraries are imported here, before any check's deadline has started to run."""
    yield DoctorCheck("Settings", partial(sources.check_settings, settings))
    for name in settings.sources:
        yield DoctorCheck(f"Source {name}", partial(sources.check_source, settings, name))
    model_seconds = settings.limits.model_seconds + _SECONDS
    if settings.endpoint:
        models.load_clients()
    yield DoctorCheck("Model", partial(models.check_model, settings), model_seconds)
    yield DoctorCheck("Embeddings", partial(models.check_embeddings, settings), model_seconds)
    yield DoctorCheck("Home folder", partial(stores.check_home, settings))
    yield DoctorCheck("Memory and queue", partial(stores.check_memory, settings))
    graph_seconds = _SECONDS if settings.knowledge_url else _EMBEDDED_GRAPH_SECONDS
    yield DoctorCheck("Knowledge graph", partial(stores.check_knowledge, settings), graph_seconds)
    for name, package in chat_packages().items():
        if package.is_set_up(settings):
            yield DoctorCheck(name.title(), partial(package.check, settings))
        else:
            yield DoctorCheck(name.title(), partial(_not_set_up, package.TOKEN_VARIABLE))


async def _not_set_up(variable: str) -> Diagnoses:
    yield Diagnosis("note", f"Not in use: {variable} is not set.")
