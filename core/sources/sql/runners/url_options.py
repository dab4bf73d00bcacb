"""Reads the options after the ? of a server's URL, however a host spells them.

Hosts print URLs for many drivers, and each driver has its own names. Where two options disagree
about TLS, the stricter one counts.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

from sqlalchemy import URL

from core.sources.sql.runners.job import Failures


class TlsMode(IntEnum):
    """How much protection a connection must have, from least to most. The names are libpq's."""

    DISABLE = 1
    ALLOW = 2
    PREFER = 3
    REQUIRE = 4
    VERIFY_CA = 5
    VERIFY_FULL = 6


def _switch(on: TlsMode | None, off: TlsMode | None = None) -> dict[str, TlsMode | None]:
    yes, no = ("true", "1", "yes", "on"), ("false", "0", "no", "off")
    return dict.fromkeys(yes, on) | dict.fromkeys(no, off)


def _plain(word: str) -> str:
    """`ssl-mode`, `ssl_mode` and `sslMode` are one name."""
    return re.sub(r"[-_\s]", "", word).lower()


_MODES: dict[str, TlsMode | None] = {
    **{_plain(mode.name): mode for mode in TlsMode},
    "disabled": TlsMode.DISABLE,
    "preferred": TlsMode.PREFER,
    **dict.fromkeys(("required", "noverify", "skipverify", "trust"), TlsMode.REQUIRE),
    "verifyidentity": TlsMode.VERIFY_FULL,
}
# For each option, the mode that each of its values asks for.
_TLS_OPTIONS: Mapping[str, Mapping[str, TlsMode | None]] = {
    "sslmode": _MODES,
    # libpq reads ssl=true as sslmode=require. The JSON is for Node's drivers.
    "ssl": {
        **_MODES,
        **_switch(TlsMode.REQUIRE, TlsMode.DISABLE),
        '{"rejectunauthorized":true}': TlsMode.VERIFY_FULL,
        '{"rejectunauthorized":false}': TlsMode.REQUIRE,
    },
    # Go
    "tls": {**_MODES, **_switch(TlsMode.VERIFY_FULL, TlsMode.DISABLE)},
    # Prisma
    "sslaccept": {"strict": TlsMode.VERIFY_FULL, "acceptinvalidcerts": TlsMode.REQUIRE},
    # JDBC
    "usessl": _switch(TlsMode.REQUIRE, TlsMode.DISABLE),
    "requiressl": _switch(TlsMode.REQUIRE),
    "verifyservercertificate": _switch(TlsMode.VERIFY_CA),
    # PyMySQL and SQLAlchemy
    "ssldisabled": _switch(TlsMode.DISABLE),
    "sslverifycert": _switch(TlsMode.VERIFY_CA),
    "sslverifyidentity": _switch(TlsMode.VERIFY_FULL, TlsMode.PREFER),
    "sslcheckhostname": _switch(TlsMode.VERIFY_FULL, TlsMode.REQUIRE),
}
# These tune another client's pool or its conversions, or name what the runner sets itself.
_IGNORED = """
    pgbouncer supa workaround connection_limit pool_timeout socket_timeout statement_cache_size
    prepareThreshold uselibpqcompat reconnect autoReconnect allowPublicKeyRetrieval parseTime loc
    serverTimezone useUnicode characterEncoding charset encoding
""".split()  # noqa: SIM905
SYSTEM_CA = "system"


@dataclass(frozen=True)
class Tls:
    """The protection that a URL asks for."""

    mode: TlsMode | None
    """None if the URL does not say."""
    ca: str | None
    """The file of the authority that signed the server's certificate, or SYSTEM_CA."""
    certificate: str | None
    key: str | None
    key_password: str | None = field(repr=False)


class UrlOptions:
    """A URL's options. A runner takes those that it knows, and the rest are refused by name."""

    def __init__(self, url: URL, failures: Failures) -> None:
        self._failures = failures
        self._left = dict(url.normalized_query)
        self.ignore(*_IGNORED)

    def ignore(self, *names: str) -> None:
        self._pop(names)

    def take(self, *names: str) -> str | None:
        """The value of the option that has any of these names."""
        given = self._pop(names)
        if len({value for _, value in given}) > 1:
            raise self._failures.bad_option(given[-1][0], "is given twice", "Keep one")
        return given[0][1] if given else None

    def take_file(self, *names: str) -> str | None:
        written = self._written(names)
        path = self.take(*names)
        if path is None or path == SYSTEM_CA:
            return path
        try:
            Path(path).expanduser().open("rb").close()
        except (OSError, ValueError, RuntimeError):
            raise self._failures.bad_option(
                written[0], "names a file that cannot be read", "Give its full path on this machine"
            ) from None
        return str(Path(path).expanduser())

    def take_tls(self, mode_for_ca: TlsMode, *, has_ca: bool = False) -> Tls:
        """`mode_for_ca` is what the engine's driver does with an authority and no mode."""
        prisma = self._written(["sslaccept"])
        ca = self.take_file("ssl_ca", "sslrootcert")
        certificate, key = self.take_file("ssl_cert"), self.take_file("ssl_key")
        if prisma and not (ca or key):
            # Prisma's sslcert is the server's authority, not the client's certificate.
            ca, certificate = certificate, None
        mode = max(self._asked_modes(), default=None)
        if mode is not TlsMode.DISABLE:
            if ca == SYSTEM_CA:
                # Anyone can get a certificate from a public authority, so the name must match.
                mode = TlsMode.VERIFY_FULL
            elif ca or has_ca:
                mode = max(mode or mode_for_ca, TlsMode.VERIFY_CA)
            elif certificate:
                mode = max(mode or TlsMode.REQUIRE, TlsMode.REQUIRE)
        return Tls(mode, ca, certificate, key, self.take("sslpassword", "ssl_key_password"))

    def rest(self, known: Collection[str]) -> dict[str, str]:
        """What is left, under the driver's own names. Any other option is refused."""
        found = {name: value for name in known if (value := self.take(name)) is not None}
        for name in self._left:
            raise self._failures.bad_option(
                name, "is not one that I know", "Remove it; docs/databases.md lists the options"
            )
        return found

    def _asked_modes(self) -> list[TlsMode]:
        modes = []
        for name, value in self._pop(_TLS_OPTIONS):
            meanings = _TLS_OPTIONS[_plain(name)]
            if _plain(value) not in meanings:
                raise self._failures.bad_option(
                    name,
                    "has a value that I do not know",
                    "In its place write sslmode=verify-full, verify-ca, require, prefer or disable",
                )
            modes.append(meanings[_plain(value)])
        return [mode for mode in modes if mode]

    def _pop(self, names: Collection[str]) -> list[tuple[str, str]]:
        return [(name, value) for name in self._written(names) for value in self._left.pop(name)]

    def _written(self, names: Collection[str]) -> list[str]:
        """These names as the URL spells them, if it has them."""
        wanted = {_plain(name) for name in names}
        return [name for name in self._left if _plain(name) in wanted]
