"""A Trino timestamp with a zone keeps its own zone, whatever the session's is."""

from core.sources.sql.timezones.clocks import Clock, Clocks


class TrinoClocks(Clocks):
    """So even such a column must be converted before a day is cut from it."""

    def differ(self, one: Clock, other: Clock) -> bool:
        return (one, other) == ("session", "local") or super().differ(one, other)

    def convert(self, start: Clock, end: Clock, sql: str) -> str:
        moment = f"CAST({sql} AS timestamp(6) with time zone)"
        if start == "stored":
            moment = (
                f"with_timezone(CAST({sql} AS timestamp(6)), {self.engine.literal(self.stored)})"
            )
        moved = f"at_timezone({moment}, {self.engine.literal(getattr(self, end))})"
        return f"CAST({moved} AS timestamp(6))" if end == "stored" else moved


CLOCKS = TrinoClocks
