"""People and channels by their names, for a reply."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from core.context.run import RunContext
from memory.records import TaughtNote
from memory.store import StoreUnavailable


@dataclass(frozen=True)
class Directory:
    """An id stands as it is until its platform has told us a name."""

    ctx: RunContext
    names: dict[str, str]

    @classmethod
    async def of(cls, ctx: RunContext) -> Self:
        request, names = ctx.request, {}
        with suppress(StoreUnavailable):
            names = await ctx.services.names.all()
        return cls(ctx, names | ({request.user: request.user_name} if request.user_name else {}))

    def name(self, platform_id: str) -> str:
        return self.names.get(platform_id, platform_id)

    def person(self, user: str) -> str:
        return "you" if user == self.ctx.request.user else self.name(user)

    def place(self, channel: str, user: str | None) -> str:
        """Where `user` asked. A direct message's channel is the person's own id."""
        request = self.ctx.request
        if channel == request.channel:
            return "this conversation" if request.direct else "this channel"
        is_chat = self.ctx.services.platform_of(channel).is_chat
        return "a direct message" if is_chat and channel == user else self.name(channel)

    def origin(self, note: TaughtNote) -> str:
        return f"from {self.name(note.by)}, {note.at.astimezone(self.ctx.timezone):%Y-%m-%d}"
