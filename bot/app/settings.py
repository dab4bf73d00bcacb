"""The only reader of the environment and of threadquery.toml."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote, urlsplit
from zoneinfo import ZoneInfo

from platformdirs import user_data_path
from pydantic import SecretStr

from bot.app.config_file import ConfigFile, SourceSettings, read_config, with_variables
from bot.app.environment import (
    FILE_SCHEMES,
    Environment,
    check_spelling,
    password_in,
    read_variables,
)
from core.sources.bolt.address import BOLT_SCHEMES
from core.types.access import AccessRules
from core.types.errors import Redactor, SettingsError
from core.types.operator_files import read_text, validated
from core.types.options import HealthOptions, KnowledgeOptions, Limits, ModelEndpoint, ModelOptions
from memory.records import Schedule

_OLLAMA_PORT = 11434


def configured_sources(
    config: ConfigFile, config_folder: Path, env: Environment, folder: Path
) -> dict[str, SourceSettings]:
    sources = {name: _anchored(source, config_folder) for name, source in config.sources.items()}
    for name, source in _environment_sources(env):
        if name in sources:
            raise SettingsError(
                f"Two sources are named {name}. Define both in threadquery.toml, under two names."
            )
        sources[name] = _anchored(source, folder)
    return sources


def _environment_sources(env: Environment) -> list[tuple[str, SourceSettings]]:
    urls = []
    if env.database_url:
        urls.append(env.database_url)
    elif env.db_host and env.db_user and env.db_schema:
        login = _login(env.db_user, env.db_password)
        host = f"[{env.db_host}]" if env.db_host.count(":") > 1 else env.db_host
        urls.append(f"mysql+pymysql://{login}{host}:{env.db_port}/{quote(env.db_schema)}")
    if env.neo4j_uri:
        uri = urlsplit(env.neo4j_uri)
        server = uri.netloc
        if env.neo4j_password:
            user = unquote(uri.username or "") or env.neo4j_username
            server = _login(user, env.neo4j_password) + server.rpartition("@")[2]
        database = f"/{env.neo4j_database}" if env.neo4j_database else uri.path
        urls.append(f"{uri.scheme}://{server}{database}")
    # SCHEMA_CONTEXT_PATH describes the first of them.
    contexts = [env.schema_context_path, None]
    return [
        (_name_for(url), validated(SourceSettings, {"url": url, "context": context}, "DB_HOST"))
        for url, context in zip(urls, contexts, strict=False)
    ]


def _login(user: str, password: SecretStr | None) -> str:
    secret = f":{quote(password.get_secret_value(), safe='')}" if password else ""
    return f"{quote(user, safe='')}{secret}@"


def _name_for(url: str) -> str:
    parts = urlsplit(url)
    unnamed = "neo4j" if parts.scheme in BOLT_SCHEMES else "database"
    return re.sub(r"[^\w-]+", "_", Path(unquote(parts.path)).stem) or unnamed


def _anchored(source: SourceSettings, folder: Path) -> SourceSettings:
    """With its paths read from the folder of the file that names them."""
    url = source.url
    scheme, separator, file = url.partition(":///")
    if separator and scheme.startswith(FILE_SCHEMES):
        url = f"{scheme}:///{(folder / Path(file).expanduser()).absolute()}"
    context = source.context and folder / source.context.expanduser()
    dbt = source.dbt and folder / source.dbt.expanduser()
    return source.model_copy(update={"url": url, "context": context, "dbt": dbt})


@dataclass(frozen=True, kw_only=True)
class SlackSettings:
    """Slack's tokens and address."""

    bot_token: SecretStr
    app_token: SecretStr | None
    signing_secret: SecretStr | None
    api_url: str
    groups: tuple[str, ...] = ()
    """The user groups that `roles` or `admins` name."""


@dataclass(frozen=True, kw_only=True)
class RemoteEmbeddings:
    """An embedding model on the chat model's endpoint."""

    endpoint: ModelEndpoint
    model: str
    dimensions: int | None


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Everything that the environment and threadquery.toml say, checked and combined."""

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
    named_tokens: Mapping[str, SecretStr]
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
        slack=_slack(env, config),
        discord_token=env.discord_token,
        api_token=env.threadquery_api_token,
        named_tokens=_named_tokens(env, config),
        http_folder=config.http.folder and path.parent / config.http.folder.expanduser(),
        redact=Redactor(
            [*_secrets(env, sources), *(t.get_secret_value() for t in config.http.tokens.values())]
        ),
    )


def _named_tokens(env: Environment, config: ConfigFile) -> Mapping[str, SecretStr]:
    tokens = config.http.tokens
    every = [*tokens.values(), env.threadquery_api_token]
    for name, token in tokens.items():
        if every.count(token) > 1:
            raise SettingsError(
                f"http.tokens.{name} is the same as another token, so its caller could not be told "
                "apart. Give each a long random text of its own."
            )
    for name in (
        each.removeprefix("token:") for each in config.people if each.startswith("token:")
    ):
        if name not in tokens:
            raise SettingsError(f'[people."token:{name}"] names no token under [http.tokens].')
    return tokens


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


def _slack(env: Environment, access: AccessRules) -> SlackSettings | None:
    if env.slack_bot_token is None:
        return None
    return SlackSettings(
        bot_token=env.slack_bot_token,
        app_token=env.slack_app_token,
        signing_secret=env.slack_signing_secret,
        api_url=env.slack_api_url.rstrip("/") + "/",
        groups=tuple(
            name for name in (*access.roles, *access.admins) if name.startswith("slack:S")
        ),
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
