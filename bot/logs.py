"""Logging that lets no credential and no terminal escape through."""

import logging

from core.redaction import Redactor
from core.text import printable

# At lower levels these repeat queries, addresses or whole payloads.
_TALKATIVE = ("discord", "httpx", "httpx2", "neo4j", "openai", "slack_bolt", "slack_sdk", "sqlglot")


class RedactingFormatter(logging.Formatter):
    def __init__(self, redact: Redactor) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        return printable(self._redact(super().format(record)))


def start_logging(redact: Redactor, handler: logging.Handler, level: int = logging.INFO) -> None:
    handler.setFormatter(RedactingFormatter(redact))
    logging.basicConfig(level=level, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in _TALKATIVE:
        logging.getLogger(name).setLevel(logging.ERROR if name == "sqlglot" else logging.WARNING)
