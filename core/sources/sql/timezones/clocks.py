"""The three clocks of a query that runs in a configured zone, and SQL that goes between them."""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cache
from typing import Literal
from zoneinfo import ZoneInfo, available_timezones

from core.sources.sql.quoting import string
from core.types.schema import Dialect

Clock = Literal["stored", "session", "local"]

_DAY = 86_400
# The range of MySQL's TIMESTAMP.
_LAST_SECOND = 2**31 - 1
# What MySQL's TO_SECONDS gives for the start of 1970.
_EPOCH = (date(1970, 1, 1).toordinal() + 365) * _DAY
# A number is a Julian day. Text keeps its `T`, as it may be compared with other text.
_SQLITE_LOCAL = (
    "coalesce(CASE typeof({0}) WHEN 'text' THEN replace(datetime({0}, 'localtime'), ' ', "
    "iif({0} GLOB '??????????T*', 'T', ' ')) ELSE julianday({0}, 'localtime') END, {0})"
)

_zone_names = cache(available_timezones)


@dataclass(frozen=True, kw_only=True)
class Clocks:
    """Each is a zone's name or an offset, as the server would take it."""

    dialect: Dialect
    stored: str
    """The database's own zone, in which it writes columns that have none."""
    session: str
    """The one in which the server gives the present, and columns that have a zone."""
    local: str
    """The configured zone."""
    knows_names: bool = True
    """False for a MySQL without zone tables."""

    def differ(self, one: Clock, other: Clock) -> bool:
        return bool(getattr(self, one) != getattr(self, other))

    def convert(self, start: Clock, end: Clock, sql: str) -> str:
        if self.dialect == "sqlite":
            return _SQLITE_LOCAL.format(f"({sql})")
        if self.dialect == "mysql":
            return self.convert_tz(getattr(self, start), getattr(self, end), sql)
        zone = string(self.stored, "postgres")
        return f"(({sql}){'::timestamptz' if end == 'stored' else ''} AT TIME ZONE {zone})"

    def lacks(self, zone: str) -> bool:
        return not self.knows_names and zone in _zone_names()

    def convert_tz(self, start: str, end: str, sql: str) -> str:
        """As MySQL's CONVERT_TZ, which gives NULL for a zone that it has no table of."""
        if self.lacks(start):
            sql, start = _shifted(sql, start, to_utc=True), "+00:00"
        first_end = "+00:00" if self.lacks(end) else end
        if start != first_end:
            sql = f"CONVERT_TZ({sql}, {string(start, 'mysql')}, {string(first_end, 'mysql')})"
        return _shifted(sql, end, to_utc=False) if self.lacks(end) else sql


def _shifted(sql: str, zone: str, *, to_utc: bool) -> str:
    """Moves a time between UTC and a zone, by the offset that held at that time."""
    changes, offsets = _changes(zone)
    if to_utc:
        # A time that the clocks skip or repeat is read with the earlier offset.
        changes = [at + max(offsets[i : i + 2]) for i, at in enumerate(changes)]
    seconds = str(offsets[0])
    if changes:
        bounds = ",".join(str(_EPOCH + at) for at in changes)
        place = f"INTERVAL(TO_SECONDS({sql}), {bounds})"
        seconds = f"ELT(1 + {place}, {','.join(map(str, offsets))})"
    return f"TIMESTAMPADD(SECOND, {'-' if to_utc else '+'}({seconds}), TIMESTAMP({sql}))"


@cache
def _changes(name: str) -> tuple[list[int], list[int]]:
    """When the zone's offset changes, and the offsets before, between and after, in seconds."""
    zone = ZoneInfo(name)

    def offset(second: int) -> int:
        local = datetime.fromtimestamp(second, UTC).astimezone(zone)
        return (local.utcoffset() or timedelta()) // timedelta(seconds=1)

    changes, offsets = [], [offset(0)]
    for day in range(_DAY, _LAST_SECOND, _DAY):
        if (new := offset(day)) != offsets[-1]:
            seconds = range(day - _DAY, day + 1)
            changes.append(seconds[bisect_left(seconds, True, key=lambda s: offset(s) == new)])
            offsets.append(new)
    return changes, offsets
