"""MySQL's time zones, also on a server that has no tables of them."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import cache, partial
from typing import Self
from zoneinfo import ZoneInfo, available_timezones

from sqlglot import exp

from core.sources.sql.timezones.clocks import Ask, Clock, Clocks, Rewrite
from core.sources.sql.timezones.times import Times, name_of
from core.types.errors import SettingsError

_DAY = 86_400
# The range of MySQL's TIMESTAMP.
_LAST_SECOND = 2**31 - 1
# What MySQL's TO_SECONDS gives for the start of 1970.
_EPOCH = (date(1970, 1, 1).toordinal() + 365) * _DAY

_zone_names = cache(available_timezones)


@dataclass(frozen=True, kw_only=True)
class MysqlClocks(Clocks):
    """Where the server does not know a zone, its changes of offset are written into the query."""

    knows_names: bool = True

    async def fitted(self, source: str, ask: Ask, *, meets_present: bool) -> Self:
        knows_names = await _takes(self.local, ask)
        # In a named zone, NOW() - INTERVAL 1 HOUR is not an hour ago just after the clocks change.
        if meets_present or not knows_names:
            offset = datetime.now(ZoneInfo(self.local)).isoformat(timespec="seconds")[-6:]
            if await _takes(offset, ask):
                return replace(self, session=offset, knows_names=knows_names)
        if not knows_names:
            raise SettingsError(
                f"The server of {source} cannot work in the time zone {self.local}. "
                "An admin can load its time zone tables, with mysql_tzinfo_to_sql."
            )
        return self

    def convert(self, start: Clock, end: Clock, sql: str) -> str:
        return self._convert_tz(getattr(self, start), getattr(self, end), sql)

    def rewrites(self, node: exp.Expr, times: Times) -> list[Rewrite]:
        name, arguments = name_of(node), node.expressions
        if name == "convert_tz" and len(arguments) == 3:
            return self._for_convert_tz(arguments, times)
        if not self.differ("session", "local"):
            return []
        if name == "unix_timestamp" and arguments and not times.of(arguments[0]).clock:
            return [(arguments[0], partial(self.convert, "local", "session"))]
        if name == "from_unixtime" and len(arguments) == 2:
            local = partial(self.convert, "session", "local")
            return [(arguments[0], lambda e: f"UNIX_TIMESTAMP({local(f'FROM_UNIXTIME({e})')})")]
        return []

    def _for_convert_tz(self, arguments: list[exp.Expr], times: Times) -> list[Rewrite]:
        value, start, end = arguments
        edits: list[Rewrite] = []
        # Its author expected the value in the database's own zone.
        if start.is_string and times.of(value).clock == "session":
            edits.append((value, partial(self.convert, "session", "stored")))
        names = [zone.name for zone in (start, end) if zone.is_string and "\\" not in zone.name]
        if len(names) == 2 and any(map(self._lacks, names)):
            edits.append((value, partial(self._convert_tz, start.name, end.name)))
            edits += [(zone, lambda _: "'+00:00'") for zone in (start, end)]
        return edits

    def _lacks(self, zone: str) -> bool:
        return not self.knows_names and zone in _zone_names()

    def _convert_tz(self, start: str, end: str, sql: str) -> str:
        """As MySQL's CONVERT_TZ, which gives NULL for a zone that it has no table of."""
        if self._lacks(start):
            sql, start = _shifted(sql, start, to_utc=True), "+00:00"
        first_end = "+00:00" if self._lacks(end) else end
        if start != first_end:
            zones = ", ".join(map(self.engine.literal, (start, first_end)))
            sql = f"CONVERT_TZ({sql}, {zones})"
        return _shifted(sql, end, to_utc=False) if self._lacks(end) else sql


CLOCKS = MysqlClocks


async def _takes(zone: str, ask: Ask) -> bool:
    [converted] = await ask(f"SELECT CONVERT_TZ('2020-01-01', '+00:00', '{zone}')")
    return converted is not None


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
