"""Whose turn it is."""

from collections import Counter
from collections.abc import Iterable

from memory.backlog import Ticket


def due(tickets: Iterable[Ticket], channel_share: int) -> list[Ticket]:
    """The oldest of each conversation, and of those no more than its share from any channel."""
    oldest: dict[tuple[str, str], Ticket] = {}
    for ticket in tickets:
        oldest.setdefault((ticket.channel, ticket.conversation), ticket)
    by_channel = Counter[str]()
    chosen = []
    for ticket in oldest.values():
        by_channel[ticket.channel] += 1
        if by_channel[ticket.channel] <= channel_share:
            chosen.append(ticket)
    return chosen
