"""Discord's ids in the terms of a `Request`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Self

from bot.outlet import ChannelGone

PLATFORM = "discord"


def platform_id(snowflake: int) -> str:
    return f"{PLATFORM}:{snowflake}"


def snowflake_of(named: str) -> int:
    """Ids in a settings file are typed by hand."""
    digits = named.removeprefix(f"{PLATFORM}:")
    if not (digits.isascii() and digits.isdigit()):
        raise ChannelGone(f"{named} is not a Discord id, which reads like discord:1234567890.")
    return int(digits)


@dataclass(frozen=True)
class ReplyAddress:
    """What `Request.reply_to` holds."""

    channel_id: int
    """The channel, thread or direct message to post in."""
    user_id: int
    application_id: int | None = None
    interaction_token: str | None = None
    """Posts where a command or button was used, for 15 minutes and with no need of permissions."""

    def to_strings(self) -> dict[str, str]:
        return {name: str(value) for name, value in asdict(self).items() if value is not None}

    @classmethod
    def from_strings(cls, strings: Mapping[str, str]) -> Self:
        application_id = strings.get("application_id")
        return cls(
            channel_id=int(strings["channel_id"]),
            user_id=int(strings["user_id"]),
            application_id=int(application_id) if application_id else None,
            interaction_token=strings.get("interaction_token"),
        )
