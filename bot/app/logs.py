"""Logging that lets no credential and no terminal escape through."""

import json
import logging
from datetime import UTC, datetime

from core.context.trace import current_run
from core.types.errors import Redactor
from core.types.text import printable

# At lower levels these repeat queries, addresses or whole payloads.
_VERBOSE_LIBRARIES = ("discord", "httpx", "httpx2", "neo4j", "openai", "slack_bolt", "slack_sdk")


class RedactingFormatter(logging.Formatter):
    """Lines for a person."""

    def __init__(self, redact: Redactor) -> None:
        super().__init__()
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        run = f" [{run_id}]" if (run_id := current_run.get()) else ""
        lead = f"{self.formatTime(record)} {record.levelname} {record.name}{run}"
        return f"{lead}: {self._text(record)}"

    def _text(self, record: logging.LogRecord) -> str:
        return printable(self._redact(super().format(record)))


class JsonFormatter(RedactingFormatter):
    """One object a line, for a log collector."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": self._text(record),
            "run_id": current_run.get(),
        }
        return json.dumps(entry | getattr(record, "facts", {}))


def start_logging(
    formatter: RedactingFormatter, handler: logging.Handler, level: int = logging.INFO
) -> None:
    handler.setFormatter(formatter)
    logging.basicConfig(level=level, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in _VERBOSE_LIBRARIES:
        logging.getLogger(name).setLevel(logging.WARNING)
    # It warns of what we report ourselves.
    logging.getLogger("sqlglot").setLevel(logging.ERROR)
