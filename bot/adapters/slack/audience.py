"""Who asks, in which groups, and whether a guest reads. Slack's events do not say."""

import asyncio
import logging
from collections.abc import Awaitable, Sequence
from dataclasses import replace
from typing import TypeVar

from cachetools import TTLCache

from bot.adapters.slack.api import CallFailed, Payload, Workspace, is_shared
from core.types.request import Request

logger = logging.getLogger(__name__)

T = TypeVar("T")

# Long enough to wait out a rate limit, which Slack counts by the minute.
_LOOKUP_SECONDS = 70
_CACHE_SECONDS = 600
# Slack lists its groups 20 times a minute. Whoever joins or leaves one is known after this.
_GROUP_SECONDS = 30
_CACHED_PEOPLE = 500_000
# Slack describes 100 people a minute one by one. For more than a few, its list is cheaper.
_FEW_PEOPLE = 20


class SlackAudiences:
    """Looks up who asks and who reads, just before a request is run.

    The asker and a channel's members are read anew each time. Only whether another member's
    account is a guest's is cached, because that takes a call for each of them.
    """

    def __init__(self, workspace: Workspace, groups: Sequence[str] = ()) -> None:
        """`groups` are the user groups that the access rules name."""
        self._workspace = workspace
        self._groups = groups
        self._members: TTLCache[str, dict[str, frozenset[str]]] = TTLCache(1, _GROUP_SECONDS)
        self._reading_groups = asyncio.Lock()
        self._is_guest: TTLCache[str, bool] = TTLCache(_CACHED_PEOPLE, _CACHE_SECONDS)
        self._listing: asyncio.Task[None] | None = None

    async def checked(self, request: Request) -> Request:
        """It only ever adds outsiders, and counts what Slack does not answer as one."""
        user, channel = (name.removeprefix("slack:") for name in (request.user, request.channel))
        person = await _or_unknown(self._workspace.person(user))
        is_outsider = None if person is None else self.is_outsider(person)
        request = replace(
            await _or_unknown(self.identified(request, person or {})) or _in_doubt(request),
            outside_user=request.outside_user or is_outsider is not False,
            unidentified=is_outsider is None and not request.outside_user,
        )
        if request.direct or request.shared_channel:
            return request
        info, has_guests = await asyncio.gather(
            _or_unknown(self._workspace.channel(channel)), _or_unknown(self.has_guests(channel))
        )
        return replace(
            request,
            channel_name=f"#{info['name']}" if info and info.get("name") else "",
            shared_channel=info is not None and is_shared(info),
            guests_read=request.outside_user or info is None or has_guests is not False,
        )

    async def identified(self, request: Request, person: Payload) -> Request:
        """With the asker's name, address and groups. Raises `CallFailed` in an outage."""
        profile = person.get("profile") or {}
        members = await self._group_members() if self._groups else {}
        user = request.user.removeprefix("slack:")
        # An outsider's own workspace decides what their address is.
        is_vouched = self._workspace.is_colleague(person) and person.get("is_email_confirmed", True)
        return replace(
            request,
            user_name=profile.get("real_name")
            or person.get("real_name")
            or person.get("name")
            or "",
            user_email=(profile.get("email") or "") if is_vouched else "",
            roles=tuple(group for group in self._groups if user in members.get(group, ())),
            # A group that is misspelt or disabled must not lift its members' limits.
            unknown_roles=tuple(group for group in self._groups if group not in members),
        )

    async def _group_members(self) -> dict[str, frozenset[str]]:
        async with self._reading_groups:
            if (members := self._members.get("")) is None:
                try:
                    groups = await self._workspace.groups()
                except CallFailed as failure:
                    if failure.may_pass_later:
                        raise
                    logger.warning("Slack does not list its user groups: %s", failure.code)
                    groups = []
                members = self._members[""] = {
                    f"slack:{group['id']}": frozenset(group.get("users") or ())
                    for group in groups
                    if "users" in group or group.get("user_count") == 0
                }
            return members

    def is_outsider(self, person: Payload) -> bool:
        return self._note(person) or not self._workspace.is_colleague(person)

    async def has_guests(self, channel: str) -> bool:
        """A guest reads only the channels of which they are a member. Raises `CallFailed`."""
        members = set(await self._workspace.members(channel)) - {self._workspace.bot_user_id}
        if any(self._is_guest.get(member) for member in members):
            return True
        if sum(member not in self._is_guest for member in members) > _FEW_PEOPLE:
            if self._listing is None or self._listing.done():
                self._listing = asyncio.create_task(self._list_everyone())
            # A long list goes on loading for the next request, even if this one gives up.
            await asyncio.shield(self._listing)
        for member in members:
            is_guest = self._is_guest.get(member)
            if is_guest is None:
                is_guest = self._note(await self._workspace.person(member))
            if is_guest:
                return True
        return False

    def close(self) -> None:
        if self._listing is not None:
            self._listing.cancel()

    async def _list_everyone(self) -> None:
        async for person in self._workspace.people():
            self._note(person)

    def _note(self, person: Payload) -> bool:
        """Whether the person is a guest. A deactivated one reads nothing, and does not count."""
        is_restricted = person.get("is_restricted") or person.get("is_ultra_restricted")
        is_guest = self._is_guest[person["id"]] = bool(is_restricted and not person.get("deleted"))
        return is_guest


def _in_doubt(request: Request) -> Request:
    return replace(request, unknown_roles=("slack:*",))


async def _or_unknown(lookup: Awaitable[T]) -> T | None:
    try:
        async with asyncio.timeout(_LOOKUP_SECONDS):
            return await lookup
    except (CallFailed, TimeoutError) as failure:
        logger.warning("Slack did not say who asks or reads (%r), so I assume the worst", failure)
        return None
