"""Checks on addresses, whose messages never repeat the address: it may hold a password."""

from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator

SQL_SCHEMES = ("mysql", "mariadb", "postgresql", "postgres", "sqlite")
_FILE_SCHEMES = ("sqlite", "unix")


def url_with_scheme(*schemes: str) -> AfterValidator:
    return AfterValidator(lambda url: checked_url(url, schemes))


def checked_url(url: str, schemes: tuple[str, ...]) -> str:
    url = url.strip()
    scheme, separator, _ = url.partition("://")
    if not separator or (scheme not in schemes and scheme.partition("+")[0] not in schemes):
        usual = (f"{name}://" for name in schemes if "+" not in name)
        raise ValueError(f"it should start with {' or '.join(usual)}")
    if not scheme.startswith(_FILE_SCHEMES) and not _is_well_formed(url):
        raise ValueError(
            "its host or port cannot be read; "
            "in a password write @ as %40, / as %2F, # as %23 and ? as %3F"
        )
    return url


def password_in(url: str) -> str:
    return unquote(urlsplit(url).password or "")


def without_secrets(url: str) -> str:
    """Which database it names, and for which user. A query string may hold a password too."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.username or ''}@{parts.netloc.rpartition('@')[2]}{parts.path}"


def _is_well_formed(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.port != 0 and "@" not in parts.path + parts.fragment
    except ValueError:
        return False
