"""Whose turn it is."""

from collections import Counter
from collections.abc import Iterable

from memory.backlog import Ticket


def due(tickets: Iterable[Ticket], channel_share: int) -> list[Ticket]:
    """The oldest of each conversation, and of those no more than its share from any channel."""
    oldest: dict[tuple[str, str], Ticket] = {}
    first_place: dict[str, Ticket] = {}
    for ticket in tickets:
        oldest.setdefault((ticket.channel, ticket.conversation), ticket)
        first_place.setdefault(ticket.request, ticket)
    by_channel = Counter[str]()
    chosen = []
    # A request's second place only holds back what is behind it.
    for ticket in (each for each in oldest.values() if each == first_place[each.request]):
        by_channel[ticket.channel] += 1
        if by_channel[ticket.channel] <= channel_share:
            chosen.append(ticket)
    return chosen
