"""The environment variables, and `.env`."""

import io
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import unquote, urlsplit

from dotenv.parser import Binding, parse_stream
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, model_validator

from core.sources.bolt.address import BOLT_SCHEMES
from core.sources.sql.engines import SCHEMES
from core.types.errors import SettingsError
from core.types.operator_files import read_text
from core.types.options import DEFAULT_MODEL
from core.types.text import closest

SQL_SCHEMES = tuple(SCHEMES)
FILE_SCHEMES = tuple(scheme for scheme, engine in SCHEMES.items() if engine.location == "file")


def url_with_scheme(*schemes: str) -> AfterValidator:
    return AfterValidator(lambda url: checked_url(url, schemes))


def checked_url(url: str, schemes: tuple[str, ...]) -> str:
    url = url.strip()
    scheme, separator, _ = url.partition("://")
    if not separator or (scheme not in schemes and scheme.partition("+")[0] not in schemes):
        usual = (f"{name}://" for name in schemes if "+" not in name)
        raise ValueError(f"it should start with {' or '.join(usual)}")
    if not scheme.startswith((*FILE_SCHEMES, "unix")) and not _is_well_formed(url):
        raise ValueError(
            "its host or port cannot be read; "
            "in a password write @ as %40, / as %2F, # as %23 and ? as %3F"
        )
    return url


def password_in(url: str) -> str:
    return unquote(urlsplit(url).password or "")


def without_secrets(url: str) -> str:
    """Which database it names, and for which user. A query string may hold a password too."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.username or ''}@{parts.netloc.rpartition('@')[2]}{parts.path}"


def _is_well_formed(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.port != 0 and "@" not in parts.path + parts.fragment
    except ValueError:
        return False


def _token(prefix: str = "") -> AfterValidator:
    def check(secret: SecretStr) -> SecretStr:
        token = secret.get_secret_value().strip()
        if not (token.isascii() and token.isprintable()) or " " in token:
            raise ValueError("it holds a space, a curly quote or the like; paste it again")
        if not token.startswith(prefix):
            raise ValueError(f"it should start with {prefix}")
        return SecretStr(token)

    return AfterValidator(check)


def _host(host: str) -> str:
    host = host.strip().strip("[]")
    if re.search(r"[/@\s\[\]]", host) or host.count(":") == 1:
        raise ValueError("write the host alone, and its port in DB_PORT; or set DATABASE_URL")
    return host


_WebUrl = Annotated[str, url_with_scheme("http", "https")]


class Environment(BaseModel):
    """The environment variables, each under its name in lower case."""

    model_config = ConfigDict(frozen=True, alias_generator=str.upper)

    openai_api_key: Annotated[SecretStr, _token()] | None = None
    openai_model: str = DEFAULT_MODEL
    openai_base_url: _WebUrl | None = None
    ollama_base_url: _WebUrl | None = None
    ollama_llm_model: str | None = None
    embedding_model: str | None = None
    embedding_dimensions: Annotated[int, Field(gt=0)] | None = None

    database_url: Annotated[str, url_with_scheme(*SQL_SCHEMES)] | None = None
    db_host: Annotated[str, AfterValidator(_host)] | None = None
    db_port: Annotated[int, Field(gt=0, lt=65536)] = 3306
    db_user: str | None = None
    db_password: SecretStr | None = None
    db_schema: str | None = None
    schema_context_path: Path | None = None

    neo4j_uri: Annotated[str, url_with_scheme(*BOLT_SCHEMES)] | None = None
    neo4j_username: str = "neo4j"
    neo4j_password: SecretStr | None = None
    neo4j_database: str | None = None

    redis_url: Annotated[str, url_with_scheme("redis", "rediss", "unix")] | None = None
    knowledge_url: Annotated[str, url_with_scheme(*BOLT_SCHEMES)] | None = None
    threadquery_home: Path | None = None
    threadquery_config: Path | None = None
    threadquery_api_token: Annotated[SecretStr, _token()] | None = None

    slack_bot_token: Annotated[SecretStr, _token("xoxb-")] | None = None
    slack_app_token: Annotated[SecretStr, _token("xapp-")] | None = None
    slack_signing_secret: Annotated[SecretStr, _token()] | None = None
    slack_api_url: _WebUrl = "https://slack.com/api/"
    discord_token: Annotated[SecretStr, _token()] | None = None

    @model_validator(mode="after")
    def _nothing_is_half_set(self) -> Self:
        needs = [
            ("ollama_base_url", ["ollama_llm_model"]),
            ("embedding_dimensions", ["embedding_model"]),
            ("neo4j_password", ["neo4j_uri"]),
            ("slack_app_token", ["slack_bot_token"]),
            ("slack_signing_secret", ["slack_bot_token"]),
            ("slack_bot_token", ["slack_app_token", "slack_signing_secret"]),
            ("schema_context_path", ["database_url", "db_host", "neo4j_uri"]),
            ("db_host", ["db_user", "database_url"]),
            ("db_host", ["db_schema", "database_url"]),
            ("db_schema", ["db_host", "database_url"]),
        ]
        for name, partners in needs:
            if getattr(self, name) and not any(getattr(self, partner) for partner in partners):
                wanted = " or ".join(map(str.upper, partners))
                raise ValueError(f"{name.upper()} also needs {wanted}")
        return self


_NAMES = frozenset(map(str.upper, Environment.model_fields))


def read_variables(process: Mapping[str, str], dotenv: Path) -> dict[str, str]:
    """The process's variables over those of `.env`. An empty one counts as unset."""
    variables: dict[str, str] = {}
    for line in parse_stream(io.StringIO(read_text(dotenv))) if dotenv.is_file() else ():
        if advice := _advice_for(line):
            written = line.original.string
            number = line.original.line + written.count("\n", 0, -len(written.lstrip()))
            raise SettingsError(f"{dotenv}, line {number}: {advice}.")
        # The blank lines of .env.example must not undo what was pasted above them.
        if line.key and line.value:
            variables[line.key] = line.value
    return {name: value for name, value in {**variables, **process}.items() if value}


def _advice_for(line: Binding) -> str:
    """Empty for a line that means what it seems to."""
    if line.error or (line.key and line.value is None):
        return "write it as NAME=value"
    if re.fullmatch("[“”„‘’].*[“”‘’]", line.value or ""):
        return "use straight quotes in place of the curly ones"
    if line.key in _NAMES and re.search("[\a\b\t\n\v\f\r]", line.value or ""):
        return "between double quotes a \\ starts an escape, so use single quotes"
    return ""


def check_spelling(names: Iterable[str], env: Environment) -> None:
    """A misspelt DATABASE_URL would quietly put the demo in the place of the real source."""
    unset = _NAMES - {name.upper() for name in env.model_fields_set}
    for name in set(names) - _NAMES:
        if meant := " or ".join(closest(name.upper(), unset, most=2, least=80)):
            raise SettingsError(f".env sets {name}, which I do not read. Did you mean {meant}?")
