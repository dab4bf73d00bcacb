"""Namespaces: whose documents a request may read, and where it keeps its own."""

from core.call import Call
from core.errors import AccessDenied
from core.knowledge.spelling import digest

SHARED = digest("shared")


def space_of(channel: str) -> str:
    return digest("channel", channel)


def readable_spaces(call: Call) -> list[str]:
    """Everyone who can read the channel can read these, so no reply about them is private."""
    request = call.request
    channels = filter(None, (request.channel, request.parent_channel))
    return [*map(space_of, channels), *([SHARED] if _sees_shared(call) else [])]


def chosen_space(call: Call) -> str:
    """The channel's own, or with `--shared` the one that all channels read."""
    if "shared" not in call.options:
        return space_of(call.request.channel)
    if not _sees_shared(call):
        raise AccessDenied("The shared documents are for this workspace alone, so not for here.")
    return SHARED


def writable_space(call: Call) -> str:
    if "shared" in call.options:
        call.require_admin("change the shared documents")
    if call.request.outside_user and not call.request.direct:
        raise AccessDenied("Only members of this workspace can change a channel's documents.")
    return chosen_space(call)


def _sees_shared(call: Call) -> bool:
    request = call.request
    return not request.has_outsiders and call.services.access.on_listed_server(request)
