"""Who may see a run's reply: the whole channel, or only the asker."""

from core.context.sources import SourceAccess
from core.types.words import terms


class RunAudience:
    """Collects what a run has read, and is the one place that decides whether its reply is private.

    Reports can only be added. Once a run is private, nothing makes it public again.

    The model may be shown all that the asker may see. That alone leaves the reply public, because
    a query that the channel could have run itself gives nothing away. Anything else that the model
    writes could repeat what it was shown, so it must be reported with `use_unvetted_text`.
    """

    def __init__(self, *, is_direct: bool) -> None:
        self._is_direct = is_direct
        self._private_reads: set[str] = set()
        self._wider_views: set[str] = set()
        self._private_words: set[str] = set()

    @property
    def is_private(self) -> bool:
        """Whether the reply must go to the asker alone. In a direct message it does anyway."""
        return bool(self._private_reads) and not self._is_direct

    @property
    def has_wider_view(self) -> bool:
        """Whether the run has looked at more of some source than the channel may see."""
        return bool(self._wider_views)

    def read(self, what: str, *, channel_may_see: bool) -> None:
        """Report something that the reply may hold. `what` names it, such as "a run's record"."""
        if not channel_may_see:
            self._private_reads.add(what)

    def look_as_asker(
        self, access: SourceAccess, private_words: frozenset[str] = frozenset()
    ) -> None:
        """Report that the asker's view of a source goes into a prompt.

        `private_words` are the words in that prompt which the channel's view lacks.
        """
        if access.exceeds_channel:
            self._wider_views.add(access.name)
        self._private_words |= private_words

    def use_query(self, text: str, *, channel_gets_same: bool) -> None:
        """A query that reads nothing hidden can still repeat it, in a literal or a comment."""
        is_fit = channel_gets_same and self._private_words.isdisjoint(terms(text))
        self.read("a query", channel_may_see=is_fit)

    def use_unvetted_text(self) -> None:
        """Report that the reply holds the model's own words, or an error about what it wrote."""
        self.read("text about the asker's view", channel_may_see=not self.has_wider_view)
