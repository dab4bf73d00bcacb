"""Speaks to Trino: each query in a read-only transaction, with a deadline on the server."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from typing import Any

import requests
from dateutil.relativedelta import relativedelta
from sqlalchemy import URL
from trino import constants, exceptions
from trino.client import ClientSession, TrinoQuery, TrinoRequest
from trino.types import NamedRowTuple

from core.sources.sql.engines.trino import ENGINE as TRINO
from core.sources.sql.lexer import Statement, scan
from core.sources.sql.runners.job import CONNECT_SECONDS, Failures, QueryJob
from core.sources.sql.runners.url_options import SYSTEM_CA, TlsMode, UrlOptions
from core.types.cells import Cell, to_text
from core.types.errors import ThreadqueryError

# The server answers each poll within a second or so, even while a query runs.
_ANSWER_SECONDS = 10
_ATTEMPTS = 2
_PLAIN_PORT = 8080
_TLS_PORTS = (443, 8443)
_PROBE_BYTES = "1GB"
# A server that is no Trino answers with other JSON, or with none.
_ERRORS = (exceptions.Error, exceptions.HttpError, OSError, ValueError, KeyError)


class _Stopped(exceptions.Error):
    pass


class TrinoRunner:
    """Keeps nothing between jobs: Trino's sessions live in the client."""

    def __init__(self, url: URL, failures: Failures) -> None:
        self._url, self._failures = url, failures
        options = UrlOptions(url, failures)
        self._tls = options.take_tls(TlsMode.VERIFY_FULL)
        options.rest(())
        is_implied = bool(url.password) or url.port in _TLS_PORTS
        self._is_secure = self._tls.mode > TlsMode.DISABLE if self._tls.mode else is_implied
        if url.password and not self._is_secure:
            raise failures.bad_option("sslmode", "would send the password unprotected", "Remove it")
        if self._tls.key_password:
            raise failures.bad_option("sslpassword", "is not supported", "Use a key without one")
        self._catalog, _, self._schema = (url.database or "").lower().partition("/")
        if not (url.username and url.host) or "/" in self._schema:
            raise failures.unavailable(
                "has a URL of another form", "Write it as trino://user@host:8080/catalog/schema"
            )

    def run(self, job: QueryJob) -> None:
        try:
            with self._http() as http:
                request = self._request(http, job)
                with self._read_only(request, http, job):
                    self._read(request, job)
        except _ERRORS as error:
            raise self._explain(error, job) from None

    def close(self) -> None:
        pass

    def _http(self) -> requests.Session:
        http, tls = requests.Session(), self._tls
        # Otherwise the environment could replace the authority, the login or the route.
        http.trust_env = False
        if self._is_secure:
            # The server names the address of each next page, which must not be a plain one.
            del http.adapters["http://"]
            http.verify = tls.ca if tls.ca and tls.ca != SYSTEM_CA else True
            if tls.certificate:
                http.cert = (tls.certificate, tls.key) if tls.key else tls.certificate
        if self._url.password:
            login = (self._url.username or "").encode(), self._url.password.encode()
            http.auth = requests.auth.HTTPBasicAuth(*login)
        return http

    def _request(self, http: requests.Session, job: QueryJob) -> TrinoRequest:
        properties = {"query_max_run_time": f"{math.ceil(job.seconds * 1000)}ms"}
        if job.statement.is_probe:
            properties["query_max_scan_physical_bytes"] = _PROBE_BYTES
        session = ClientSession(
            user=self._url.username or "",
            catalog=self._catalog,
            schema=self._schema or None,
            source="threadquery",
            properties=properties,
            transaction_id="NONE",
            timezone=job.statement.zone or "UTC",
        )
        return TrinoRequest(
            self._url.host or "",
            self._url.port or (_TLS_PORTS[0] if self._is_secure else _PLAIN_PORT),
            session,
            http_session=http,
            http_scheme="https" if self._is_secure else "http",
            max_attempts=_ATTEMPTS,
            request_timeout=(CONNECT_SECONDS, _ANSWER_SECONDS),
        )

    @contextmanager
    def _read_only(
        self, request: TrinoRequest, http: requests.Session, job: QueryJob
    ) -> Iterator[None]:
        if job.reads_catalog:
            yield
            return

        def note(response: requests.Response, **_: object) -> None:
            if started := response.headers.get(constants.HEADER_STARTED_TRANSACTION):
                request.transaction_id = started

        http.hooks["response"].append(note)
        with _running(request, "START TRANSACTION READ ONLY", job) as query:
            list(query.execute())
        if request.transaction_id == "NONE":
            raise self._failures.unavailable(
                "started no read-only transaction",
                "If it is behind a proxy, let the X-Trino headers through",
            )
        try:
            yield
        finally:
            with suppress(*_ERRORS):
                list(TrinoQuery(request, "ROLLBACK").execute())

    def _read(self, request: TrinoRequest, job: QueryJob) -> None:
        with _running(request, _with_literals(job.statement), job) as query:
            rows = query.execute()
            job.columns = [column["name"] for column in query.columns or ()]
            for row in rows:
                if sum(len(str(cell)) for cell in row) > job.row_bytes:
                    raise self._failures.huge_row(job)
                if not job.take([tuple(map(_plain, row))]):
                    break
            if job.overdue:
                raise _Stopped

    def _explain(self, error: Exception, job: QueryJob) -> ThreadqueryError:
        if job.stopped or isinstance(error, _Stopped):
            return self._failures.timeout(job)
        if isinstance(error, exceptions.TrinoQueryError):
            return self._explain_query(error, job)
        if isinstance(error, exceptions.TrinoDataError):
            return self._failures.rejected("it gives a date or time that is out of range")
        return self._explain_connecting(str(error))

    def _explain_query(self, error: exceptions.TrinoQueryError, job: QueryJob) -> ThreadqueryError:
        match error.error_name:
            case "EXCEEDED_TIME_LIMIT":
                return self._failures.timeout(job)
            case "EXCEEDED_SCAN_LIMIT" if job.statement.is_probe:
                return self._failures.too_large()
            case "READ_ONLY_VIOLATION":
                return self._failures.write()
            case "CATALOG_NOT_FOUND":
                return self._failures.bad_database()
            case "QUERY_QUEUE_FULL" | "SERVER_STARTING_UP" | "NO_NODES_AVAILABLE":
                return self._failures.busy()
        if error.error_type in ("USER_ERROR", "INSUFFICIENT_RESOURCES"):
            return self._failures.rejected(error.message)
        # The text of these names files, hosts and accounts behind the server.
        return self._failures.unavailable(
            f"failed with {error.error_name}", f"Trino's log has the cause, under {error.query_id}"
        )

    def _explain_connecting(self, text: str) -> ThreadqueryError:
        """The client turns the errors beneath it into text."""
        causes = {
            ("error 401", "error 403"): self._failures.bad_login,
            ("mismatch", "doesn't match"): self._failures.wrong_host_name,
            ("CERTIFICATE_VERIFY_FAILED",): self._failures.untrusted,
            ("WRONG_VERSION_NUMBER", "record layer failure"): self._failures.no_tls,
            ("SSLError", "No connection adapters"): self._failures.tls_failed,
            ("failed to fetch",): self._failures.lost,
        }
        found = (fail for signs, fail in causes.items() if any(sign in text for sign in signs))
        return next(found, self._failures.unreachable)()


@contextmanager
def _running(request: TrinoRequest, text: str, job: QueryJob) -> Iterator[TrinoQuery]:
    """Trino goes on with a query that is merely abandoned, so an unfinished one is cancelled."""

    def after_each_poll(_: object) -> None:
        if job.stopped:
            raise _Stopped

    query = TrinoQuery(request, text, stats_callback=after_each_poll)
    try:
        with job.watched(partial(_cancel, query), job.seconds):
            yield query
    finally:
        _cancel(query)


def _cancel(query: TrinoQuery) -> None:
    if not (query.finished or query.cancelled):
        with suppress(*_ERRORS):
            query.cancel()


def _with_literals(statement: Statement) -> str:
    if not statement.values:
        return statement.text
    literals = {f":{name}": f" {_literal(value)} " for name, value in statement.values.items()}
    return "".join(literals.get(token.text, token.text) for token in scan(statement.text, TRINO))


def _literal(value: Cell) -> str:
    if value is None or isinstance(value, int):
        return to_text(value)
    if isinstance(value, float):
        return f"DOUBLE '{repr(value).replace('inf', 'Infinity').replace('nan', 'NaN')}'"
    kinds = {Decimal: "DECIMAL", datetime: "TIMESTAMP", date: "DATE", time: "TIME"}
    kind = next((name for each, name in kinds.items() if isinstance(value, each)), "")
    return f"{kind} {TRINO.literal(to_text(value))}"


def _plain(value: Any) -> object:
    """A ROW keeps the names of its fields, by which secrets among them are masked."""
    match value:
        case NamedRowTuple():
            names = value.__annotations__["names"]
            return {name or place: _plain(value[place]) for place, name in enumerate(names)}
        case list():
            return [_plain(item) for item in value]
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case relativedelta():
            return f"{value.years * 12 + value.months} months"
    return value
