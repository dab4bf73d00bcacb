"""The configured sources, and each of them as one request may use it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from core.grounding.context_file import SourceContext
from core.grounding.grounder import Grounder
from core.sources.quoting import with_literals
from core.sources.source import Source, Vetted
from core.types.cells import Cell, to_cell
from core.types.errors import AccessDenied, QueryError, Refused, SettingsError, ThreadqueryError
from core.types.schema import Language, Schema, language_of
from core.types.visibility import Visibility
from memory.records import QueryRecord

Parameters = Mapping[str, Cell]


def parameters_of(record: QueryRecord) -> dict[str, Cell]:
    return {name: to_cell(value) for name, value in record.parameters.items()}


@dataclass(eq=False, kw_only=True)
class ConfiguredSource:
    """A source with its settings, its context file and its grounder."""

    source: Source
    grounder: Grounder
    visibility: Visibility = field(default_factory=Visibility)
    """What its own settings leave visible."""
    named_by_rules: tuple[str, ...] = ()
    """What access rules hide, and the tables whose rows they limit."""
    context: SourceContext = field(default_factory=SourceContext)
    context_path: Path | None = None
    embedded: bool = False
    """It takes seconds to start, so it is not opened merely to be listed."""
    standby: bool = False
    """It is chosen only by name, by a verified question, or to follow up on its own answer."""
    channel: str = ""
    """The channel that it belongs to, if it holds uploads."""
    down_until: float = 0
    """Routing passes it over until then, so that a dead host does not slow every question."""
    down_because: str = ""


@dataclass(frozen=True)
class SourceAccess:
    """One source, with what the asker may see of it, and what the channel may see too."""

    configured: ConfiguredSource
    asker: Visibility
    channel: Visibility | None

    @property
    def source(self) -> Source:
        return self.configured.source

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def kept_as(self) -> str:
        """The name under which its verified questions are stored."""
        return f"{self.name} {self.configured.channel}".strip()

    @property
    def language(self) -> Language:
        return language_of(self.source.dialect)

    @property
    def exceeds_channel(self) -> bool:
        return self.asker != self.channel

    def standing_alone(self, record: QueryRecord) -> str:
        """A stored query with its parameters written in."""
        return with_literals(record.text, parameters_of(record), self.source.dialect)

    async def schema(self) -> Schema:
        await self.check_hidden_names()
        return await self.source.schema(self.asker)

    async def check_hidden_names(self) -> None:
        """A misspelt or outdated name in a rule would let the real one through."""
        own, ruled = self.configured.visibility, self.configured.named_by_rules
        if not ruled:
            return
        for name in await self.source.unknown_names(name for name in ruled if "*" not in name):
            table, _, column = name.rpartition(".")
            if own.sees_table(name) and own.sees_column(table, column):
                raise SettingsError(
                    f"An access rule names {self.name}.{name}, which does not exist, so "
                    f"{self.name} is closed. An admin needs to correct it in threadquery.toml."
                )

    async def suits_channel(self, query: str, parameters: Parameters | None = None) -> bool:
        """Whether the channel would get the very same rows, or the very same refusal."""
        if self.channel is None or not self.exceeds_channel:
            return self.channel is not None
        for_asker = await self.verdict(query, self.asker, parameters)
        return for_asker == await self.verdict(query, self.channel, parameters)

    async def verdict(
        self, query: str, visibility: Visibility, parameters: Parameters | None = None
    ) -> Vetted | str:
        try:
            return await self.source.vet(query, visibility, parameters or None)
        except (Refused, QueryError) as error:
            return str(error)

    async def denies(self, query: str) -> bool:
        """Whether the query names something that the asker may not see."""
        try:
            await self.source.vet(query, self.asker)
        except (Refused, QueryError) as error:
            return isinstance(error, AccessDenied)
        return False

    async def may_recall(self, record: QueryRecord, visibility: Visibility) -> bool:
        """Whether a stored query and its rows may be shown, under rules that may have changed."""
        if record.scope == visibility.fingerprint:
            return True
        try:
            vetted = await self.source.vet(record.text, visibility, parameters_of(record) or None)
        except ThreadqueryError:
            return False
        is_as_limited = {limit.digest for limit in vetted.limits} <= set(record.limits)
        return is_as_limited and vetted.withheld <= set(record.withheld)
