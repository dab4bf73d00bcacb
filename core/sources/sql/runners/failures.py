"""The wording of what can go wrong on any engine."""

from dataclasses import dataclass

from core.errors import QueryError, QueryTimeout, Refused, SourceUnavailable
from core.sources.sql.runners.job import Job
from core.text import printable, shorten

_DETAIL_CHARACTERS = 400


@dataclass(frozen=True)
class Failures:
    """A driver's text is only passed on for a rejected query: elsewhere it names the account."""

    source: str

    def rejected(self, detail: str) -> QueryError:
        detail = printable(shorten(detail, _DETAIL_CHARACTERS)).rstrip(".")
        return QueryError(f"{self.source} rejected the query: {detail}. Correct it and try again.")

    def write(self) -> Refused:
        return Refused(f"{self.source} is read-only, and stopped the query. Use a plain SELECT.")

    def timeout(self, job: Job) -> QueryTimeout | SourceUnavailable:
        if job.cancelled:
            return self.unavailable("is being closed", "Try again in a moment")
        return QueryTimeout(
            f"The query on {self.source} was stopped after {job.seconds:g} s. "
            "Narrow it with a filter or fewer joins."
        )

    def huge_row(self, job: Job) -> QueryError:
        return QueryError(
            f"A row from {self.source} is larger than {job.row_bytes:,} bytes. "
            "Select fewer columns, or part of the long value."
        )

    def unavailable(self, cause: str, advice: str) -> SourceUnavailable:
        return SourceUnavailable(f"The source {self.source} {cause}. {advice}.")

    def unreachable(self) -> SourceUnavailable:
        return self.unavailable(
            "cannot be reached", "Check that the server is up, and the host and port in its URL"
        )

    def lost(self) -> SourceUnavailable:
        return self.unavailable("broke off the query", "Try again in a moment")

    def busy(self) -> SourceUnavailable:
        return self.unavailable("is busy with other queries", "Try again in a moment")

    def bad_login(self) -> SourceUnavailable:
        return self.unavailable(
            "rejected the login", "Check the user and password in its URL, and that user's grants"
        )

    def bad_database(self) -> SourceUnavailable:
        return self.unavailable(
            "has no such database for this user", "Check the database name in its URL"
        )

    def bad_options(self) -> SourceUnavailable:
        return self.unavailable(
            "cannot connect with the options in its URL", "Check the part after the ?"
        )
