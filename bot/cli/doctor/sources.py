"""The sources, each built alone, so that a mistake in one does not hide the others."""

import asyncio
from collections import Counter
from dataclasses import replace

from bot.adapters.adapter import Diagnoses, Diagnosis
from bot.app.config_file import SourceSettings
from bot.app.settings import Settings
from bot.app.wiring import build_sources, embedded_graph, open_store
from bot.cli.doctor.meaning import check_dbt, check_patterns, check_row_rules
from core.context.sources import ConfiguredSource, SourceAccess
from core.schedules.timing import title
from core.sources.source import Account, SecretColumns, Source, some_of
from core.sources.sql.engines import ENGINES
from core.types.access import AccessRules
from core.types.errors import SettingsError, ThreadqueryError
from core.types.options import HealthOptions
from core.types.request import Request
from core.types.schema import Schema
from core.types.text import counted, listed
from core.types.visibility import Visibility
from memory.file_store import FileStore
from memory.records import Schedule
from memory.repositories import Schedules

_NEVER_OPENED = SourceSettings(url="sqlite:///never-opened")
_NOUNS = {"table": "table", "view": "view", "label": "label", "relationship": "relationship type"}


async def check_schedules(settings: Settings, configured: ConfiguredSource) -> Diagnoses:
    source = configured.source.name
    if not any(
        rule.hidden_in(source) or rule.rows_in(source) for rule in settings.access.channels.values()
    ):
        return
    for schedule in await _schedules(settings):
        if schedule.source not in (None, source):
            continue
        place = Request(text="", channel=schedule.channel, user=schedule.owner or "")
        closed = settings.access.closed_names(place, source)
        if closed and await _is_affected(schedule, configured, closed):
            names = ", ".join(f"{source}.{name}" for name in closed)
            kind = "people" if place.direct else "channels"
            yield Diagnosis(
                "warning",
                f"Schedule {schedule.id} ({title(schedule)}) in {schedule.channel} will fail or "
                f"show less: the rules of other channels close {names} there. Grant what it needs "
                f'under [{kind}."{schedule.channel}"], or add "{source}" to open.',
            )


async def _schedules(settings: Settings) -> list[Schedule]:
    if settings.redis_url is None and not await asyncio.to_thread(settings.home.exists):
        return list(settings.schedules)
    store = open_store(settings)
    try:
        entries = await Schedules(store, settings.schedules).entries()
    finally:
        await store.close()
    return [entry.schedule for entry in entries.values()]


async def _is_affected(schedule: Schedule, configured: ConfiguredSource, closed: list[str]) -> bool:
    """A report has no fixed query, and may read any table."""
    whole = configured.visibility
    without = SourceAccess(configured, whole, whole & Visibility.hiding(*closed))
    return not (schedule.query and await without.suits_channel(schedule.query))


async def check_settings(settings: Settings) -> Diagnoses:
    """What stops the start although each setting is well formed."""
    by_name_only = replace(settings, sources=dict.fromkeys(settings.sources, _NEVER_OPENED))
    if settings.http_folder and not await asyncio.to_thread(settings.http_folder.is_dir):
        yield Diagnosis(
            "failed",
            f"http.folder ({settings.http_folder}) is no folder. Create it, or correct it.",
        )
    names = ", ".join(await _built(by_name_only))
    if settings.sources:
        yield Diagnosis("ok", f"The sources are {names}.")
    else:
        yield Diagnosis(
            "note",
            f"No source is set up, so these answer: {names}. For your own, set DATABASE_URL or "
            "NEO4J_URI, or add it to threadquery.toml.",
        )


async def check_source(settings: Settings, name: str) -> Diagnoses:
    own = settings.sources[name]
    try:
        configured = await _alone(settings, name, own)
    except SettingsError as error:
        yield Diagnosis("failed", str(error))
        try:
            configured = await _alone(settings, name, own.model_copy(update={"context": None}))
        except SettingsError:
            return
    try:
        async for finding in _examined(configured, settings):
            yield finding
        async for finding in check_schedules(settings, configured):
            yield finding
    finally:
        await configured.source.close()


async def _examined(configured: ConfiguredSource, settings: Settings) -> Diagnoses:
    everything = Visibility()
    try:
        yield _contents(await configured.source.schema(everything))
        if stale := await configured.grounder.stale_names(everything):
            yield Diagnosis(
                "warning",
                f"{configured.context_path} names what does not exist: {', '.join(stale)}. "
                "Correct or remove those names there.",
            )
        audiences = {"everyone": everything}
        if hidden := settings.access.hidden_names(configured.source.name):
            audiences["those whom a rule hides names from"] = Visibility.hiding(*hidden)
        told: tuple[str, ...] = ()
        for whom, visibility in audiences.items():
            withheld = await configured.grounder.withheld_notes(visibility)
            if new := [entry for entry in withheld if entry not in told]:
                yield Diagnosis(
                    "warning",
                    f"These entries of {configured.context_path or 'dbt'} name something hidden, "
                    f"so the model does not get them for {whom}: {listed(new, 30)}. "
                    "Reword them.",
                )
            told += withheld
        if secrets := _secrets(await configured.source.secret_columns()):
            yield secrets
        await SourceAccess(configured, everything, everything).check_hidden_names()
        for check in (check_patterns, check_row_rules, check_dbt):
            async for finding in check(configured, settings):
                yield finding
    # The server has answered, so its account can still be looked at.
    except SettingsError as error:
        yield Diagnosis("failed", str(error))
    async for finding in _account(configured.source):
        yield finding


def _contents(schema: Schema) -> Diagnosis:
    kinds = Counter[str](table.kind for table in schema.tables)
    if not kinds:
        return Diagnosis(
            "warning",
            "It answers, but shows nothing to ask about. Check the database name in its URL, what "
            "its account may read, and its hidden list.",
        )
    counts = (counted(kinds[kind], noun) for kind, noun in _NOUNS.items() if kind in kinds)
    return Diagnosis("ok", f"It answers, with {' and '.join(counts)}.")


def _secrets(secrets: SecretColumns) -> Diagnosis | None:
    lines = [
        *secrets.hidden,
        *(f"{name}, in the rows that are named for a secret" for name in secrets.keyed),
    ]
    text = "These look like secrets, so I hide them. To show one, add it to the source's revealed."
    return Diagnosis("note", text, tuple(lines)) if lines else None


async def _account(source: Source) -> Diagnoses:
    if source.dialect in ENGINES and ENGINES[source.dialect].location == "file":
        yield Diagnosis("ok", "The file is opened read-only.")
        return
    try:
        account = await source.account()
    except ThreadqueryError as error:
        account = Account(doubt=f"the server does not list its rights ({error})")
    yield _writing(account)
    if account.filtered_tables:
        yield Diagnosis(
            "warning",
            f"Row-level security may hide rows of {some_of(account.filtered_tables)} from the "
            "account, so answers from them can be too low or empty. If that is not meant, give "
            "BYPASSRLS to each role named below, or add these policies.",
            account.policies,
        )


def _writing(account: Account) -> Diagnosis:
    if account.powers:
        cause = f"The account can write: {some_of(account.powers, '; ')}."
    elif account.doubt:
        cause = f"I cannot tell whether the account can write: {account.doubt}."
    else:
        return Diagnosis("ok", "The account can only read.")
    advice = (
        "but a read-only account is safer. Make one as below, and put it in the source's URL."
        if account.reader
        else "but a copy of the database, or a server with read-only accounts, is safer."
    )
    return Diagnosis("warning", f"{cause} I refuse every write myself, {advice}", account.reader)


async def _alone(settings: Settings, name: str, own: SourceSettings) -> ConfiguredSource:
    unruled = replace(
        settings, sources={name: own}, access=AccessRules(), schedules=(), health=HealthOptions()
    )
    configured = (await _built(unruled))[name]
    configured.named_by_rules = settings.access.ruled_names(name)
    return configured


async def _built(settings: Settings) -> dict[str, ConfiguredSource]:
    """None of them has connected yet, and no check makes them use the store."""
    store = FileStore(settings.home / "memory.sqlite")
    return await asyncio.to_thread(build_sources, settings, embedded_graph(settings), store, None)
