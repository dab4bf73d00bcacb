"""The access rules of threadquery.toml, and what they let an asker and a channel see."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, StringConstraints

from core.errors import AccessDenied
from core.request import Request
from core.sources.visibility import Grant, Visibility

# A rule under a name, such as slack:#general, would never apply.
PlatformId = Annotated[
    str, StringConstraints(pattern=r"^(slack:[A-Z0-9]+|discord:\d+|(http|terminal):.+)$")
]
TablePath = Annotated[str, StringConstraints(pattern=r"^[^.]+\..+$")]
ColumnPath = Annotated[str, StringConstraints(pattern=r"^[^.]+\..+\..+$")]


class Rule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    sources: tuple[str, ...] = ()
    tables: tuple[TablePath, ...] = ()
    columns: tuple[ColumnPath, ...] = ()
    hidden: tuple[TablePath, ...] = ()

    @property
    def granted_sources(self) -> set[str]:
        return {*self.sources, *(path.partition(".")[0] for path in self.tables + self.columns)}

    def grant_on(self, source: str) -> Grant | None:
        if source in self.sources:
            return Grant()
        names = _within(source, self.tables + self.columns)
        return Grant(only=frozenset(names)) if names else None


class ChannelRule(Rule):
    timezone: ZoneInfo | None = None


@dataclass(frozen=True)
class Audience:
    """What may be seen of one source."""

    asker: Visibility
    room: Visibility | None
    """What the asker and the channel may both see. None if the channel may see nothing."""


class AccessRules(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    admins: tuple[PlatformId, ...] = ()
    open: tuple[str, ...] = ()
    """Sources that stay open to the workspace although a rule grants them."""
    channels: dict[PlatformId, ChannelRule] = {}
    people: dict[PlatformId, Rule] = {}
    roles: dict[PlatformId, Rule] = {}
    servers: dict[PlatformId, Rule] = {}

    @cached_property
    def rules(self) -> list[Rule]:
        kinds = (self.channels, self.people, self.roles, self.servers)
        return [rule for kind in kinds for rule in kind.values()]

    @cached_property
    def _restricted(self) -> set[str]:
        return {source for rule in self.rules for source in rule.granted_sources} - set(self.open)

    def is_admin(self, request: Request) -> bool:
        named = request.user in self.admins or any(role in self.admins for role in request.roles)
        return request.operator or named

    def channel_rules(self, request: Request) -> list[ChannelRule]:
        names = (request.channel, request.parent_channel)
        return [self.channels[name] for name in names if name in self.channels]

    def hidden_names(self, source: str) -> list[str]:
        return [name for rule in self.rules for name in _within(source, rule.hidden)]

    def admit(self, request: Request) -> None:
        """Turn away outsiders whom no rule names, saying what an admin should add."""
        person = self._personal_rules(request)
        grant = (
            'with sources = ["…"] to threadquery.toml, '
            'and open = ["…"] if the source is to stay open to everyone else'
        )
        if request.shared_channel and not request.direct and request.channel not in self.channels:
            raise AccessDenied(
                "People of another organisation can read this channel, so I show nothing here. "
                f'An admin can add [channels."{request.channel}"] {grant}.'
            )
        if request.outside_user and not person:
            raise AccessDenied(
                "You are outside this workspace, so I can show you nothing. "
                f'An admin can add [people."{request.user}"] {grant}.'
            )
        if self.on_listed_server(request) or person or self.channel_rules(request):
            return
        if request.direct or not request.servers:
            raise AccessDenied(
                "You are on none of the servers that I answer, so I can show you nothing. An admin "
                f'can list your server, or add [people."{request.user}"] {grant}.'
            )
        raise AccessDenied(
            "This server is not listed, so I show nothing here. "
            f'An admin can add the line [servers."{request.servers[0]}"] to threadquery.toml.'
        )

    def audience(self, request: Request, source: str) -> Audience | None:
        """None if the asker may see nothing of the source here."""
        if request.operator and request.direct:
            return Audience(Visibility(), Visibility())
        person = self._personal_rules(request)
        place = self._place_rules(request)
        is_open = source not in self._restricted and self.on_listed_server(request)

        channel = _granted(place, source)
        if channel is None and is_open and not request.shared_channel:
            channel = Visibility()
        if channel is not None:
            channel &= _denied(place, source)

        asker = _granted(person, source)
        if asker is None and not request.outside_user:
            # Whoever has no grant of their own may ask for what they could read in the channel.
            asker = _denied(place, source) if is_open else channel
        if asker is None:
            return None
        asker &= _denied(person, source)
        if request.direct:
            return Audience(asker, asker)
        return Audience(asker, None if channel is None else asker & channel)

    def on_listed_server(self, request: Request) -> bool:
        return request.servers is None or any(server in self.servers for server in request.servers)

    def _personal_rules(self, request: Request) -> list[Rule]:
        own = [self.people[request.user]] if request.user in self.people else []
        return own + [self.roles[role] for role in request.roles if role in self.roles]

    def _place_rules(self, request: Request) -> list[Rule]:
        own = self.channel_rules(request)
        return [*own, *(self.servers[s] for s in request.servers or () if s in self.servers)]


def _within(source: str, paths: Iterable[str]) -> list[str]:
    return [path.removeprefix(f"{source}.") for path in paths if path.startswith(f"{source}.")]


def _granted(rules: list[Rule], source: str) -> Visibility | None:
    grants = [grant for rule in rules if (grant := rule.grant_on(source))]
    if Grant() in grants:
        return Visibility()
    return Visibility.of(*grants) if grants else None


def _denied(rules: list[Rule], source: str) -> Visibility:
    names = [name for rule in rules for name in _within(source, rule.hidden)]
    return Visibility.hiding(*names) if names else Visibility()
