"""A `[schedules.NAME]` table of threadquery.toml."""

from typing import Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, model_validator

from core.access import PlatformId
from core.errors import BadInput, SettingsError
from core.schedules.phrases import read_timing
from core.schedules.thresholds import split_threshold
from memory.records import Schedule


class StandingSchedule(BaseModel):
    """A schedule or watch that is written in threadquery.toml, and not made in chat."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    channel: PlatformId
    when: str
    timezone: ZoneInfo | None = None
    owner: PlatformId | None = None
    source: str | None = None
    report: str = ""
    query: str = ""
    title: str = ""
    alert: str = ""

    @model_validator(mode="after")
    def _has_one_job(self) -> Self:
        if self.report and self.query:
            raise ValueError("give a report or a query, or neither for a health report")
        if self.alert and not self.query:
            raise ValueError("an alert needs a query")
        return self

    def schedule(self, name: str, timezone: ZoneInfo) -> Schedule:
        try:
            timing = read_timing(self.when, self.timezone or timezone)
            limit, rest = split_threshold(f" {self.alert}")
            if rest.strip() not in ("", "rows"):
                raise BadInput('Write its alert like "above 100", "below 5" or "rows".')
        except BadInput as error:
            raise SettingsError(f"schedules.{name} in threadquery.toml: {error}") from error
        of_query = "watch" if self.alert else "answer"
        return Schedule.model_validate(
            {
                "id": name.casefold(),
                "channel": self.channel,
                "owner": self.owner,
                "cron": timing.cron,
                "timezone": timing.timezone.key,
                "kind": of_query if self.query else "report" if self.report else "health",
                "subject": self.report or self.title or name * bool(self.query),
                "source": self.source,
                "query": self.query,
                "threshold": limit,
                "has_own_timezone": bool(self.timezone) or timing.timezone.key != timezone.key,
            }
        )
