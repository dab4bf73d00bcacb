"""The access rules of threadquery.toml, and what they let an asker and a channel see."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationInfo

from core.types.errors import AccessDenied
from core.types.request import Platform, Request
from core.types.visibility import Grant, RowRule, Visibility, matches

_ASKER_PARAMETER = re.compile(r":(asker_(?:id|email))\b")


def _check_platform_id(text: str, info: ValidationInfo) -> str:
    """The context of the validation is the list of platforms."""
    platforms: Sequence[Platform] = info.context or ()
    if platforms and not any(re.fullmatch(f"{p.name}:{p.id_pattern}", text) for p in platforms):
        raise ValueError(f"write it as platform:id, such as {platforms[0].name}:C012AB3CD")
    return text


PlatformId = Annotated[str, AfterValidator(_check_platform_id)]
TablePath = Annotated[str, StringConstraints(pattern=r"^[^.]+\..+$")]
ColumnPath = Annotated[str, StringConstraints(pattern=r"^[^.]+\..+\..+$")]


class Rule(BaseModel):
    """What one person, role, channel or server is granted, and what is hidden from it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    sources: tuple[str, ...] = ()
    tables: tuple[TablePath, ...] = ()
    columns: tuple[ColumnPath, ...] = ()
    hidden: tuple[TablePath, ...] = ()
    rows: dict[TablePath, str] = {}
    """For a table, the SQL condition that its visible rows meet."""
    outsiders: bool = False
    """The rule lets outsiders in, and closes nothing to anyone else."""

    @property
    def granted_sources(self) -> set[str]:
        return {*self.sources, *(path.partition(".")[0] for path in self.tables + self.columns)}

    def grant_on(self, source: str) -> Grant | None:
        if source in self.sources:
            return Grant()
        names = _within(source, self.tables + self.columns)
        return Grant(only=frozenset(names)) if names else None

    def hidden_in(self, source: str) -> list[str]:
        return _within(source, self.hidden)

    def rows_in(self, source: str) -> dict[str, str]:
        """By the table's name in lower case."""
        return {
            name.casefold(): self.rows[f"{source}.{name}"] for name in _within(source, self.rows)
        }


class ChannelRule(Rule):
    """A channel's rule, which may also set the channel's time zone."""

    timezone: ZoneInfo | None = None


@dataclass(frozen=True)
class SourceViews:
    """What may be seen of one source."""

    asker: Visibility
    channel: Visibility | None
    """What the asker and the channel may both see. None if the channel may see nothing."""


class AccessRules(BaseModel):
    """All the rules. They close data in two ways, and `open` undoes both.

    A grant closes its source wherever nothing is granted. A channel's `hidden` and `rows` close
    those names wherever no rule decides otherwise, since anyone can send a direct message or make
    a channel.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    admins: tuple[PlatformId, ...] = ()
    open: tuple[str, ...] = ()
    """Sources of which no rule closes anything elsewhere."""
    channels: dict[PlatformId, ChannelRule] = {}
    people: dict[PlatformId, Rule] = {}
    roles: dict[PlatformId, Rule] = {}
    servers: dict[PlatformId, Rule] = {}

    @cached_property
    def rules(self) -> list[Rule]:
        kinds = (self.channels, self.people, self.roles, self.servers)
        return [rule for kind in kinds for rule in kind.values()]

    def is_admin(self, request: Request) -> bool:
        named = request.user in self.admins or any(role in self.admins for role in request.roles)
        return request.operator or request.local_admin or named

    def channel_rules(self, request: Request) -> list[ChannelRule]:
        names = (request.channel, request.parent_channel)
        return [self.channels[name] for name in names if name in self.channels]

    def hidden_names(self, source: str) -> list[str]:
        return [name for rule in self.rules for name in rule.hidden_in(source)]

    def ruled_names(self, source: str) -> tuple[str, ...]:
        """What any rule hides, and the tables whose rows any rule limits."""
        limited = (name for rule in self.rules for name in rule.rows_in(source))
        return (*self.hidden_names(source), *limited)

    def on_listed_server(self, request: Request) -> bool:
        return request.servers is None or any(server in self.servers for server in request.servers)

    def admit(self, request: Request) -> None:
        """Turn away outsiders whom no rule names, saying what an admin should add."""
        person = self._personal_rules(request)
        grant = 'with sources = ["…"] and outsiders = true to threadquery.toml'
        if request.shared_channel and not request.direct and request.channel not in self.channels:
            raise AccessDenied(
                "People of another organisation can read this channel, so I show nothing here. "
                f'An admin can add [channels."{request.channel}"] {grant}.'
            )
        if request.unidentified and not person:
            raise AccessDenied(
                "I could not find out whether you are a member of this workspace, so I can show "
                "you nothing. Ask again. If this goes on, an admin should run threadquery doctor."
            )
        if request.outside_user and not person:
            raise AccessDenied(
                "You are a guest or outside this workspace, so I can show you nothing. "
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

    def audience(self, request: Request, source: str) -> SourceViews | None:
        """None if the asker may see nothing of the source here."""
        if request.operator and request.direct:
            return SourceViews(Visibility(), Visibility())
        asker = self._asker_view(request, source)
        if asker is None:
            return None
        asker &= Visibility(rows=frozenset(self._row_rules(request, source)))
        if request.direct:
            return SourceViews(asker, asker)
        channel = self._channel_view(request, source)
        # A place's rule that names the asker gives each member rows that the others may not see.
        # So may any other of its rules that has a subquery, since that can read those rows.
        limits = [
            pair for rule in self._place_rules(request) for pair in rule.rows_in(source).items()
        ]
        personal = [table for table, condition in limits if _ASKER_PARAMETER.search(condition)]
        if channel and personal:
            personal += [table for table, condition in limits if "select" in condition.casefold()]
            channel &= Visibility.hiding(*personal)
        return SourceViews(asker, None if channel is None else asker & channel)

    def _row_rules(self, request: Request, source: str) -> Iterator[RowRule]:
        known = {"asker_id": request.user, "asker_email": request.user_email}
        holders = {
            "person": [self.people[request.user]] if request.user in self.people else [],
            "roles": [self.roles[role] for role in request.roles if role in self.roles],
            **{f"place {n}": [rule] for n, rule in enumerate(self._place_rules(request))},
        }
        for holder, rules in holders.items():
            limits = [rule.rows_in(source) for rule in rules]
            for table in {table for each in limits for table in each}:
                conditions = tuple(sorted({each[table] for each in limits if table in each}))
                named = set(_ASKER_PARAMETER.findall(" ".join(conditions)))
                values = tuple((name, known[name]) for name in sorted(named) if known[name])
                yield RowRule(table, holder, conditions, values)
        for rule in self._rules_in_doubt(request):
            yield from (RowRule(table, "unknown roles", ()) for table in rule.rows_in(source))

    def _rules_in_doubt(self, request: Request) -> list[Rule]:
        """Those of roles that the asker may or may not have. They restrict, and grant nothing."""
        unknown = request.unknown_roles
        return [rule for role, rule in self.roles.items() if any(matches(u, role) for u in unknown)]

    def closed_names(self, request: Request, source: str) -> list[str]:
        """What this place cannot see only because of the rule of another channel."""
        rules = self._personal_rules(request) if request.direct else self.channel_rules(request)
        grants = _grants(rules, source)
        if Grant() in grants:
            return []
        decided = [name for grant in grants for name in grant.only or ()]
        decided += [
            name for rule in rules for name in (*rule.hidden_in(source), *rule.rows_in(source))
        ]
        return [
            name
            for name in sorted(self._closed(request, source))
            if not any(_contains(other, name) for other in decided)
        ]

    def _asker_view(self, request: Request, source: str) -> Visibility | None:
        rules = self._personal_rules(request)
        own = _grants(rules, source)
        limited = {table for rule in rules for table in rule.rows_in(source)}
        if request.outside_user:
            view = _union(own)
        elif not self._is_open(request, source):
            # Whoever has no grant of their own may ask for what they could read in the channel.
            view = _union(own) or self._channel_view(request, source)
        elif any(self._narrows(rule, source) for rule in rules):
            view = _union(own)
        elif own:
            hidden = [n for rule in self._place_rules(request) for n in rule.hidden_in(source)]
            closed = self._closed(request, source, limited)
            view = _union([*own, Grant(hidden=closed.union(hidden))])
        else:
            view = self._in_place(request, source, limited, with_open_part=True)
        return view and view & _denied([*rules, *self._rules_in_doubt(request)], source)

    def _channel_view(self, request: Request, source: str) -> Visibility | None:
        rules = self._place_rules(request)
        if request.shared_channel:
            is_for_channel = False
        elif request.guests_read:
            is_for_channel = self._has_own_hidden_list(request, source)
        else:
            is_for_channel = not any(self._narrows(rule, source) for rule in rules)
        with_open_part = is_for_channel and self._is_open(request, source)
        return self._in_place(request, source, with_open_part=with_open_part)

    def _in_place(
        self, request: Request, source: str, limited: Iterable[str] = (), *, with_open_part: bool
    ) -> Visibility | None:
        closed = self._closed(request, source, limited)
        grants = _grants(self.channel_rules(request), source)
        # A server's grant reaches direct messages and new channels, so it reopens nothing.
        grants += [replace(g, hidden=closed) for g in _grants(self._server_rules(request), source)]
        view = _union([*grants, Grant(hidden=closed)] if with_open_part else grants)
        return view and view & _denied(self._place_rules(request), source)

    def _is_open(self, request: Request, source: str) -> bool:
        """Whether a member of the workspace needs no grant for the source."""
        return source not in self._closed_sources and self.on_listed_server(request)

    @cached_property
    def _closed_sources(self) -> set[str]:
        return {
            source
            for rule in self.rules
            for source in rule.granted_sources
            if source not in self.open and not rule.outsiders and self._narrows(rule, source)
        }

    def _closed(self, request: Request, source: str, limited: Iterable[str] = ()) -> frozenset[str]:
        """The names that channels' rules close in this place, unless a grant gives them back.

        A row rule decides for its table too: the channel's own, or the asker's for `limited`.
        """
        if source in self.open:
            return frozenset()
        if self._has_own_hidden_list(request, source) and not request.has_outsiders:
            return frozenset()
        here = (table for rule in self.channel_rules(request) for table in rule.rows_in(source))
        return self._closed_by_channels(source, {*limited, *here})

    def _closed_by_channels(self, source: str, decided: Container[str] = ()) -> frozenset[str]:
        rules = [rule for rule in self.channels.values() if not rule.outsiders]
        limited = (name for rule in rules for name in rule.rows_in(source) if name not in decided)
        return frozenset(name for rule in rules for name in rule.hidden_in(source)).union(limited)

    def _has_own_hidden_list(self, request: Request, source: str) -> bool:
        """Whether the channel's rule says "all of the source but these names"."""
        rules = self.channel_rules(request)
        return not _grants(rules, source) and any(rule.hidden_in(source) for rule in rules)

    def _narrows(self, rule: Rule, source: str) -> bool:
        """Whether its grant is all that its holder gets, and does not just give names back."""
        grant = rule.grant_on(source)
        if grant is None:
            return False
        is_server = any(rule is each for each in self.servers.values())
        if grant.only is None or rule.outsiders or is_server:
            return True
        hidden = self._closed_by_channels(source)
        own = rule.hidden_in(source)
        return not all(_overlaps(name, hidden) and not _overlaps(name, own) for name in grant.only)

    def _personal_rules(self, request: Request) -> list[Rule]:
        own = [self.people[request.user]] if request.user in self.people else []
        return own + [self.roles[role] for role in request.roles if role in self.roles]

    def _server_rules(self, request: Request) -> list[Rule]:
        return [self.servers[name] for name in request.servers or () if name in self.servers]

    def _place_rules(self, request: Request) -> list[Rule]:
        return [*self.channel_rules(request), *self._server_rules(request)]


def _within(source: str, paths: Iterable[str]) -> list[str]:
    return [path.removeprefix(f"{source}.") for path in paths if path.startswith(f"{source}.")]


def _contains(outer: str, inner: str) -> bool:
    """Whether the first stands for the second, or for its table."""
    return matches(outer, inner) or matches(f"{outer}.*", inner)


def _overlaps(name: str, others: Iterable[str]) -> bool:
    return any(_contains(name, other) or _contains(other, name) for other in others)


def _grants(rules: Iterable[Rule], source: str) -> list[Grant]:
    return [grant for rule in rules if (grant := rule.grant_on(source))]


def _union(grants: list[Grant]) -> Visibility | None:
    if Grant() in grants:
        return Visibility()
    return Visibility.of(*grants) if grants else None


def _denied(rules: Iterable[Rule], source: str) -> Visibility:
    names = [name for rule in rules for name in rule.hidden_in(source)]
    return Visibility.hiding(*names) if names else Visibility()
