"""The last line of defence for credentials in errors and logs."""

import re
from collections.abc import Iterable
from urllib.parse import quote

_URL_PASSWORD = re.compile(r"(?<=://)([^/\s:@]*):[^\s/]+@")
# Masking something shorter would garble ordinary words, and so give it away.
_SHORTEST_SECRET = 4


class Redactor:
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
