"""The sources, each built alone, so that a mistake in one does not hide the others."""

import asyncio
from collections import Counter
from dataclasses import replace

from bot.doctor.findings import Finding, Findings
from bot.doctor.schedules import check_schedules
from bot.settings import Settings
from bot.settings.config_file import SourceSettings
from bot.source_setup import build_sources, embedded_graph
from core.access import AccessRules
from core.catalog import Clearance, ConfiguredSource
from core.errors import SettingsError, ThreadqueryError
from core.reports.health.options import HealthOptions
from core.sources.account import Account, some_of
from core.sources.schema import Schema
from core.sources.source import SecretColumns, Source
from core.sources.visibility import Visibility
from core.text import counted
from memory.file_store import FileStore

_NEVER_OPENED = SourceSettings(url="sqlite:///never-opened")
_NOUNS = {"table": "table", "view": "view", "label": "label", "relationship": "relationship type"}


async def check_settings(settings: Settings) -> Findings:
    """What stops the start although each setting is well formed."""
    by_name_only = replace(settings, sources=dict.fromkeys(settings.sources, _NEVER_OPENED))
    if settings.http_folder and not await asyncio.to_thread(settings.http_folder.is_dir):
        yield Finding(
            "failed",
            f"http.folder ({settings.http_folder}) is no folder. Create it, or correct it.",
        )
    names = ", ".join(await _built(by_name_only))
    if settings.sources:
        yield Finding("ok", f"The sources are {names}.")
    else:
        yield Finding(
            "note",
            f"No source is set up, so these answer: {names}. For your own, set DATABASE_URL or "
            "NEO4J_URI, or add it to threadquery.toml.",
        )


async def check_source(settings: Settings, name: str) -> Findings:
    own = settings.sources[name]
    try:
        configured = await _alone(settings, name, own)
    except SettingsError as error:
        yield Finding("failed", str(error))
        try:
            configured = await _alone(settings, name, own.model_copy(update={"context": None}))
        except SettingsError:
            return
    try:
        async for finding in _examined(configured):
            yield finding
        async for finding in check_schedules(settings, configured):
            yield finding
    finally:
        await configured.source.close()


async def _examined(configured: ConfiguredSource) -> Findings:
    everything = Visibility()
    try:
        yield _contents(await configured.source.schema(everything))
        if stale := await configured.grounder.stale_names(everything):
            yield Finding(
                "warning",
                f"{configured.context_path} names what does not exist: {', '.join(stale)}. "
                "Correct or remove those names there.",
            )
        if secrets := _secrets(await configured.source.secret_columns()):
            yield secrets
        await Clearance(configured, everything, everything).check_hidden_names()
    # The server has answered, so its account can still be looked at.
    except SettingsError as error:
        yield Finding("failed", str(error))
    async for finding in _account(configured.source):
        yield finding


def _contents(schema: Schema) -> Finding:
    kinds = Counter[str](table.kind for table in schema.tables)
    if not kinds:
        return Finding(
            "warning",
            "It answers, but shows nothing to ask about. Check the database name in its URL, what "
            "its account may read, and its hidden list.",
        )
    counts = (counted(kinds[kind], noun) for kind, noun in _NOUNS.items() if kind in kinds)
    return Finding("ok", f"It answers, with {' and '.join(counts)}.")


def _secrets(secrets: SecretColumns) -> Finding | None:
    lines = [
        *secrets.hidden,
        *(f"{name}, in the rows that are named for a secret" for name in secrets.keyed),
    ]
    text = "These look like secrets, so I hide them. To show one, add it to the source's revealed."
    return Finding("note", text, tuple(lines)) if lines else None


async def _account(source: Source) -> Findings:
    if source.dialect == "sqlite":
        yield Finding("ok", "The file is opened read-only.")
        return
    try:
        account = await source.account()
    except ThreadqueryError as error:
        account = Account(doubt=f"the server does not list its rights ({error})")
    yield _writing(account)
    if account.filtered_tables:
        yield Finding(
            "warning",
            f"Row-level security may hide rows of {some_of(account.filtered_tables)} from the "
            "account, so answers from them can be too low or empty. If that is not meant, give "
            "BYPASSRLS to each role named below, or add these policies.",
            account.policies,
        )


def _writing(account: Account) -> Finding:
    if account.powers:
        cause = f"The account can write: {some_of(account.powers, '; ')}."
    elif account.doubt:
        cause = f"I cannot tell whether the account can write: {account.doubt}."
    else:
        return Finding("ok", "The account can only read.")
    advice = (
        "but a read-only account is safer. Make one as below, and put it in the source's URL."
        if account.reader
        else "but a copy of the database, or a server with read-only accounts, is safer."
    )
    return Finding("warning", f"{cause} I refuse every write myself, {advice}", account.reader)


async def _alone(settings: Settings, name: str, own: SourceSettings) -> ConfiguredSource:
    unruled = replace(
        settings, sources={name: own}, access=AccessRules(), schedules=(), health=HealthOptions()
    )
    configured = (await _built(unruled))[name]
    configured.hidden_by_rules = tuple(settings.access.hidden_names(name))
    return configured


async def _built(settings: Settings) -> dict[str, ConfiguredSource]:
    """None of them has connected yet, and no check makes them use the store."""
    store = FileStore(settings.home / "memory.sqlite")
    return await asyncio.to_thread(build_sources, settings, embedded_graph(settings), store, None)
