"""threadquery.toml."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated
from urllib.parse import quote
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from bot.settings.urls import SQL_SCHEMES, url_with_scheme
from core.access import AccessRules
from core.errors import SettingsError
from core.graphs.address import BOLT_SCHEMES
from core.knowledge.options import KnowledgeOptions
from core.limits import Limits
from core.models.config import ModelOptions
from core.operator_files import read_text, syntax_error, validated
from core.reports.health.options import HealthOptions
from core.schedules.standing import StandingSchedule

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_Name = Annotated[str, StringConstraints(pattern=r"^[\w-]+$")]


def _as_typed(path: Path) -> Path:
    if re.search("[\b\t\n\f\r]", str(path)):
        raise ValueError("between double quotes a \\ starts an escape, so use single quotes or /")
    return path


_Path = Annotated[Path, AfterValidator(_as_typed)]


class SourceSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    url: Annotated[str, url_with_scheme(*SQL_SCHEMES, *BOLT_SCHEMES), Field(repr=False)]
    context: _Path | None = None
    hidden: tuple[str, ...] = ()
    revealed: tuple[str, ...] = ()
    functions: tuple[str, ...] = ()
    procedures: tuple[str, ...] = ()

    @property
    def is_graph(self) -> bool:
        return self.url.partition("://")[0] in BOLT_SCHEMES


class HttpOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    folder: _Path | None = None


class ConfigFile(AccessRules):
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
    return validated(ConfigFile, with_variables(content, variables, str(path)), str(path))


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
