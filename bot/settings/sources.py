"""The sources of threadquery.toml and of the environment, under one set of names."""

import re
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from pydantic import SecretStr

from bot.settings.config_file import ConfigFile, SourceSettings
from bot.settings.environment import Environment
from core.errors import SettingsError
from core.graphs.address import BOLT_SCHEMES
from core.operator_files import validated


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
    if separator and scheme.startswith("sqlite"):
        url = f"{scheme}:///{(folder / Path(file).expanduser()).absolute()}"
    context = source.context and folder / source.context.expanduser()
    return source.model_copy(update={"url": url, "context": context})
