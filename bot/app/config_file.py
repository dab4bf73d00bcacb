"""threadquery.toml."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import quote
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    StringConstraints,
    model_validator,
)

from bot.app.environment import SQL_SCHEMES, url_with_scheme
from bot.platforms import PLATFORMS
from core.schedules.phrases import read_timing
from core.schedules.thresholds import split_threshold
from core.sources.bolt.address import BOLT_SCHEMES
from core.types.access import AccessRules, PlatformId
from core.types.errors import BadInput, SettingsError
from core.types.operator_files import read_text, syntax_error, validated
from core.types.options import HealthOptions, KnowledgeOptions, Limits, ModelOptions
from memory.records import Schedule

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_Name = Annotated[str, StringConstraints(pattern=r"^[\w-]+$")]


class StandingSchedule(BaseModel):
    """A schedule or watch that is written in threadquery.toml, and not made in chat."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    channel: PlatformId
    when: str
    timezone: ZoneInfo | None = None
    owner: PlatformId | None = None
    source: str | None = None
    report: str = ""
    query: str = ""
    title: str = ""
    alert: str = ""

    @model_validator(mode="after")
    def _has_one_job(self) -> Self:
        if self.report and self.query:
            raise ValueError("give a report or a query, or neither for a health report")
        if self.alert and not self.query:
            raise ValueError("an alert needs a query")
        return self

    def schedule(self, name: str, timezone: ZoneInfo) -> Schedule:
        try:
            timing = read_timing(self.when, self.timezone or timezone)
            limit, rest = split_threshold(f" {self.alert}")
            if rest.strip() not in ("", "rows"):
                raise BadInput('Write its alert like "above 100", "below 5" or "rows".')
        except BadInput as error:
            raise SettingsError(f"schedules.{name} in threadquery.toml: {error}") from error
        of_query = "watch" if self.alert else "answer"
        return Schedule.model_validate(
            {
                "id": name.casefold(),
                "channel": self.channel,
                "owner": self.owner,
                "cron": timing.cron,
                "timezone": timing.timezone.key,
                "kind": of_query if self.query else "report" if self.report else "health",
                "subject": self.report or self.title or name * bool(self.query),
                "source": self.source,
                "query": self.query,
                "threshold": limit,
                "has_own_timezone": bool(self.timezone) or timing.timezone.key != timezone.key,
            }
        )


def _as_typed(path: Path) -> Path:
    if re.search("[\b\t\n\f\r]", str(path)):
        raise ValueError("between double quotes a \\ starts an escape, so use single quotes or /")
    return path


_Path = Annotated[Path, AfterValidator(_as_typed)]


class SourceSettings(BaseModel):
    """A `[sources.NAME]` table of threadquery.toml."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    url: Annotated[str, url_with_scheme(*SQL_SCHEMES, *BOLT_SCHEMES), Field(repr=False)]
    context: _Path | None = None
    dbt: _Path | None = None
    schemas: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    revealed: tuple[str, ...] = ()
    functions: tuple[str, ...] = ()
    procedures: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        if self.is_graph and (self.dbt or self.schemas):
            raise ValueError("dbt and schemas are for SQL sources, and this is a graph")
        return self

    @property
    def is_graph(self) -> bool:
        return self.url.partition("://")[0] in BOLT_SCHEMES


class HttpOptions(BaseModel):
    """The `[http]` table of threadquery.toml."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    folder: _Path | None = None
    tokens: dict[_Name, Annotated[SecretStr, Field(min_length=1)]] = {}


class ConfigFile(AccessRules):
    """The whole of threadquery.toml."""

    sources: dict[_Name, SourceSettings] = {}
    limits: Limits = Limits()
    model: ModelOptions = ModelOptions()
    knowledge: KnowledgeOptions = KnowledgeOptions()
    health: HealthOptions = HealthOptions()
    http: HttpOptions = HttpOptions()
    schedules: dict[_Name, StandingSchedule] = {}
    timezone: ZoneInfo | None = None


def read_config(path: Path, variables: Mapping[str, str]) -> ConfigFile:
    text = read_text(path)
    try:
        content = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # Only Python 3.14 gives the line apart from the message.
        cause, _, place = str(error).rpartition(" (at ")
        line = re.match(r"line (\d+)", place)
        number = int(line[1]) if line else text.rstrip().count("\n") + 1
        raise syntax_error(path, "TOML", text, number, cause) from error
    return validated(
        ConfigFile, with_variables(content, variables, str(path)), str(path), PLATFORMS
    )


def with_variables(content: object, variables: Mapping[str, str], origin: str) -> object:
    try:
        return _filled(content, variables)
    except KeyError as error:
        raise SettingsError(f"{origin} uses ${{{error.args[0]}}}, which is not set.") from error


def _filled(content: object, variables: Mapping[str, str]) -> object:
    match content:
        case dict():
            return {name: _filled(value, variables) for name, value in content.items()}
        case list():
            return [_filled(value, variables) for value in content]
        case str():
            return _VARIABLE.sub(lambda found: _value(found, variables), content)
        case _:
            return content


def _value(found: re.Match[str], variables: Mapping[str, str]) -> str:
    """Escaped where it stands for a URL's user or password, which may hold `@` or `/`."""
    in_login = "://" in found.string[: found.start()] and "@" in found.string[found.end() :]
    return quote(variables[found[1]], safe="") if in_login else variables[found[1]]
