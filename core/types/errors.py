"""Failures that a person can act on, and the masking of credentials in their messages."""

import re
from collections.abc import Iterable
from urllib.parse import quote

_URL_PASSWORD = re.compile(r"(?<=://)([^/\s:@]*):[^\s/]+@")
# Masking something shorter would garble ordinary words, and so give it away.
_SHORTEST_SECRET = 4


class ThreadqueryError(Exception):
    """Base of every error whose message is fit to be posted as the reply."""


class SettingsError(ThreadqueryError):
    """A setting or an operator's file is wrong. The message names it."""


class BadInput(ThreadqueryError):
    """A message, argument or file cannot be used as it is."""


class Refused(ThreadqueryError):
    """A guard, an access rule or a limit said no. Nothing ran."""


class Unsupported(Refused):
    """Refused for how a read is written, such as an unlisted function. A rewrite may pass."""


class ScanRefused(Unsupported):
    """A probe would have scanned a large table, on a source where that is costly."""


class AccessDenied(Refused):
    """The request names something that this audience may not see."""


class OverBudget(Refused):
    """A run has used up its tokens or its steps."""


class QueryError(ThreadqueryError):
    """The query is malformed, or the database rejected it. A rewrite may pass."""


class QueryTimeout(ThreadqueryError):
    """The query was stopped at its deadline."""


class SourceUnavailable(ThreadqueryError):
    """The database is down or busy, or it rejects the credentials."""


class ModelError(ThreadqueryError):
    """The model endpoint failed, or is not set up."""


class IncompleteReply(ModelError):
    """The endpoint works, but one reply was too slow, too long, filtered or refused."""


class BeyondModel(ModelError):
    """The request was too long for the model, or offered tools that it lacks.

    The model's `Abilities` have been corrected, so a request that is built anew may pass.
    """


class Redactor:
    """Masks the configured credentials in a text."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        forms = {
            form
            for secret in secrets
            if len(secret) >= _SHORTEST_SECRET
            for form in (secret, quote(secret, safe=""))
        }
        self._secrets = sorted(forms, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return _URL_PASSWORD.sub(r"\1:***@", text)
