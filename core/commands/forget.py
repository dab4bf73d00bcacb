"""`forget`."""

from core.call import Call
from core.reply import Part, Text


async def forget(call: Call, _: str) -> tuple[Part, ...]:
    await call.services.conversations.forget(call.request.channel)
    return (Text("I have forgotten this conversation. The record of runs stays."),)
