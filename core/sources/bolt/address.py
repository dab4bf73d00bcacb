"""Where a graph is, and how to log in to it. Importing this does not load the driver."""

from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import unquote, urlsplit

BOLT_SCHEMES = ("neo4j", "neo4j+s", "neo4j+ssc", "bolt", "bolt+s", "bolt+ssc")


@dataclass(frozen=True, kw_only=True)
class BoltAddress:
    """The address of a graph, with its login."""

    uri: str
    username: str = "neo4j"
    password: str | None = field(default=None, repr=False)
    database: str | None = None
    engine: Literal["neo4j", "arcadedb"] = "neo4j"

    @classmethod
    def from_url(cls, url: str) -> "BoltAddress":
        """Read `neo4j://user:password@host:port/database`."""
        parts = urlsplit(url)
        return cls(
            uri=f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",
            username=unquote(parts.username or "neo4j"),
            password=None if parts.password is None else unquote(parts.password),
            database=unquote(parts.path.strip("/")) or None,
        )

    @property
    def auth(self) -> tuple[str, str] | None:
        return None if self.password is None else (self.username, self.password)
