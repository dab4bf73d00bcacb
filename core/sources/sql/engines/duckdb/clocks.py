"""DuckDB has a session zone and AT TIME ZONE, as the standard does."""

from core.sources.sql.timezones.clocks import Clocks

CLOCKS = Clocks
