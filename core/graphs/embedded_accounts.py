"""Databases, accounts and indexes of the embedded server, which Bolt cannot make."""

import hmac
import json
from base64 import b64encode
from collections.abc import Iterable
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from typing import Any

from core.graphs.address import BoltAddress
from core.graphs.embedded_folder import HOST, Endpoint

_REQUEST_SECONDS = 60


def open_account(endpoint: Endpoint, database: str, group: str) -> BoltAddress:
    """An account for this database alone. Either is created if it is missing."""
    username = f"{database}_{group}"
    # Derived, so that every process arrives at the same password and none has to store it.
    password = hmac.new(endpoint.root_password.encode(), username.encode(), "sha256").hexdigest()
    if database not in _request(endpoint, "GET", "databases"):
        _request(endpoint, "POST", "server", {"command": f"create database {database}"})
    if all(user["name"] != username for user in _request(endpoint, "GET", "server/users")):
        account = {"name": username, "password": password, "databases": {database: [group]}}
        _request(endpoint, "POST", "server/users", account)
    return BoltAddress(
        uri=f"bolt://{HOST}:{endpoint.bolt_port}",
        username=username,
        password=password,
        database=database,
        engine="arcadedb",
    )


def run_commands(endpoint: Endpoint, database: str, commands: Iterable[str]) -> None:
    for command in commands:
        _request(endpoint, "POST", f"command/{database}", {"language": "sql", "command": command})


def _request(endpoint: Endpoint, method: str, path: str, body: object = None) -> Any:
    credentials = b64encode(f"root:{endpoint.root_password}".encode()).decode()
    headers = {"Authorization": f"Basic {credentials}", "Content-Type": "application/json"}
    # Unlike urllib, http.client never sends a request to a proxy named in the environment.
    with closing(HTTPConnection(HOST, endpoint.http_port, timeout=_REQUEST_SECONDS)) as connection:
        connection.request(method, f"/api/v1/{path}", json.dumps(body) if body else None, headers)
        response = connection.getresponse()
        text = response.read().decode()
    if response.status >= HTTPStatus.BAD_REQUEST:
        raise HTTPException(f"HTTP {response.status} {text[:300]}")
    return json.loads(text)["result"]
