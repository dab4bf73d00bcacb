"""The only reader of the environment and of threadquery.toml."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

from platformdirs import user_data_path
from pydantic import SecretStr

from bot.settings.config_file import ConfigFile, SourceSettings, read_config, with_variables
from bot.settings.environment import Environment, check_spelling, read_variables
from bot.settings.sources import configured_sources
from bot.settings.urls import password_in
from core.access import AccessRules
from core.errors import SettingsError
from core.knowledge.options import KnowledgeOptions
from core.limits import Limits
from core.models.config import ModelEndpoint, ModelOptions
from core.operator_files import read_text, validated
from core.redaction import Redactor
from core.reports.health.options import HealthOptions
from memory.records import Schedule

_OLLAMA_PORT = 11434


@dataclass(frozen=True, kw_only=True)
class SlackSettings:
    bot_token: SecretStr
    app_token: SecretStr | None
    signing_secret: SecretStr | None
    api_url: str


@dataclass(frozen=True, kw_only=True)
class RemoteEmbeddings:
    endpoint: ModelEndpoint
    model: str
    dimensions: int | None


@dataclass(frozen=True, kw_only=True)
class Settings:
    home: Path
    sources: Mapping[str, SourceSettings]
    access: AccessRules
    limits: Limits
    timezone: ZoneInfo | None
    endpoint: ModelEndpoint | None
    model: ModelOptions
    embeddings: RemoteEmbeddings | Literal["local", "none"]
    redis_url: str | None = field(repr=False)
    knowledge_url: str | None = field(repr=False)
    knowledge: KnowledgeOptions
    health: HealthOptions
    schedules: tuple[Schedule, ...]
    slack: SlackSettings | None
    discord_token: SecretStr | None
    api_token: SecretStr | None
    http_folder: Path | None
    redact: Redactor


def load_settings(process: Mapping[str, str] = os.environ, folder: Path = Path()) -> Settings:
    """Read the variables, and `.env` and threadquery.toml in `folder`, or raise SettingsError."""
    variables = read_variables(process, folder / ".env")
    urls: dict[str, str] = {
        name: str(with_variables(variables[name], variables, name))
        for name in ("DATABASE_URL", "NEO4J_URI", "REDIS_URL", "KNOWLEDGE_URL")
        if name in variables
    }
    env = validated(Environment, variables | urls, "Bad setting")
    path = folder / (env.threadquery_config or Path("threadquery.toml")).expanduser()
    named_or_found = env.threadquery_config or path.exists()
    config = read_config(path, variables) if named_or_found else ConfigFile()
    references = "".join([read_text(path) if named_or_found else "", *variables.values()])
    check_spelling(
        (n for n in variables.keys() - process.keys() if f"${{{n}}}" not in references), env
    )

    sources = configured_sources(config, path.parent, env, folder)
    return Settings(
        home=(
            folder / (env.threadquery_home or user_data_path("threadquery")).expanduser()
        ).absolute(),
        sources=sources,
        access=config,
        limits=config.limits,
        timezone=config.timezone,
        endpoint=_endpoint(env),
        model=config.model,
        embeddings=_embeddings(env),
        redis_url=env.redis_url,
        knowledge_url=env.knowledge_url,
        knowledge=config.knowledge,
        health=config.health,
        schedules=_standing_schedules(config),
        slack=_slack(env),
        discord_token=env.discord_token,
        api_token=env.threadquery_api_token,
        http_folder=config.http.folder and path.parent / config.http.folder.expanduser(),
        redact=Redactor(_secrets(env, sources)),
    )


def _standing_schedules(config: ConfigFile) -> tuple[Schedule, ...]:
    zones = {name: rule.timezone for name, rule in config.channels.items()}
    return tuple(
        standing.schedule(name, zones.get(standing.channel) or config.timezone or ZoneInfo("UTC"))
        for name, standing in config.schedules.items()
    )


def _endpoint(env: Environment) -> ModelEndpoint | None:
    # Ollama comes first: a key that happens to be exported must not send data elsewhere.
    if env.ollama_llm_model:
        root = (
            (env.ollama_base_url or f"http://localhost:{_OLLAMA_PORT}")
            .rstrip("/")
            .removesuffix("/v1")
        )
        return ModelEndpoint(
            model=env.ollama_llm_model,
            base_url=f"{root}/v1",
            ollama=True,
            url_setting="OLLAMA_BASE_URL",
        )
    if env.openai_api_key or env.openai_base_url:
        return ModelEndpoint(
            model=env.openai_model,
            base_url=env.openai_base_url or "https://api.openai.com/v1",
            api_key=env.openai_api_key.get_secret_value() if env.openai_api_key else None,
            ollama=f":{_OLLAMA_PORT}/" in f"{env.openai_base_url}/",
        )
    return None


def _embeddings(env: Environment) -> RemoteEmbeddings | Literal["local", "none"]:
    if env.embedding_model is None:
        return "local"
    if env.embedding_model.strip().casefold() == "none":
        return "none"
    if (endpoint := _endpoint(env)) is None:
        raise SettingsError(
            "EMBEDDING_MODEL names a model on an endpoint, so it also needs OPENAI_API_KEY, "
            "OPENAI_BASE_URL or OLLAMA_LLM_MODEL. Leave it unset for the local model."
        )
    return RemoteEmbeddings(
        endpoint=endpoint, model=env.embedding_model.strip(), dimensions=env.embedding_dimensions
    )


def _slack(env: Environment) -> SlackSettings | None:
    if env.slack_bot_token is None:
        return None
    return SlackSettings(
        bot_token=env.slack_bot_token,
        app_token=env.slack_app_token,
        signing_secret=env.slack_signing_secret,
        api_url=env.slack_api_url.rstrip("/") + "/",
    )


def _secrets(env: Environment, sources: Mapping[str, SourceSettings]) -> set[str]:
    urls = [
        env.redis_url,
        env.knowledge_url,
        env.openai_base_url,
        *(source.url for source in sources.values()),
    ]
    secrets = {value.get_secret_value() for _, value in env if isinstance(value, SecretStr)}
    # A password that is also its source's name cannot be masked without giving it away.
    return (secrets | {password_in(url) for url in urls if url}) - set(sources)
