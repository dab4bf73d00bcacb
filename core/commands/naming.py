"""People and channels in a listing. Records hold their ids, and no names."""

from core.call import Call


def person(call: Call, user: str) -> str:
    return "you" if user == call.request.user else user


def place(call: Call, channel: str, user: str | None) -> str:
    """Where `user` asked. A direct message's channel is the person's own id."""
    if channel == call.request.channel:
        return "this conversation" if call.request.direct else "this channel"
    is_chat = channel.startswith(("slack:", "discord:"))
    return "a direct message" if is_chat and channel == user else channel
