"""The newer features that a workspace has rejected, so that each costs only one failed call."""

import logging

from cachetools import TTLCache

from bot.adapters.slack.api import CallFailed

logger = logging.getLogger(__name__)

_REMEMBERED_SECONDS = 3_600
_REMEMBERED_ENTRIES = 10_000
_EVERYWHERE = ""
_ERRORS_OF_THE_WORKSPACE = {
    "access_denied",
    "deprecated_endpoint",
    "enterprise_is_restricted",
    "feature_disabled",
    "feature_not_enabled",
    "method_deprecated",
    "missing_scope",
    "not_allowed_token_type",
    "unknown_method",
}


class Rejections:
    """A feature is a method or a type of block. After an hour it is tried again."""

    def __init__(self) -> None:
        self._noted: TTLCache[tuple[str, str], bool] = TTLCache(
            _REMEMBERED_ENTRIES, _REMEMBERED_SECONDS
        )

    def has(self, feature: str, place: str) -> bool:
        return (feature, _EVERYWHERE) in self._noted or (feature, place) in self._noted

    def note(self, feature: str, place: str, failure: CallFailed) -> None:
        """`place` is a channel or a kind of message. An outage is no rejection."""
        if not failure.may_pass_later:
            logger.info("Slack rejected %s (%s), so I do without it", feature, failure.code)
            is_general = failure.code in _ERRORS_OF_THE_WORKSPACE
            self._noted[feature, _EVERYWHERE if is_general else place] = True
