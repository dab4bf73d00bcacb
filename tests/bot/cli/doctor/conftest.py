from dataclasses import dataclass

import pytest

from bot.cli.doctor.checkup import run_doctor


@dataclass
class Report:
    status: int
    text: str

    def under(self, title):
        """The lines of one check, with their spaces evened out."""
        lines = []
        for line in f"\n{self.text}".split(f"\n{title}\n")[1].splitlines():
            if not line.startswith(" "):
                break
            lines.append(" ".join(line.split()))
        return lines


@pytest.fixture
def doctor(make_settings, shop_url, capsys):
    """Takes what `make_settings` takes. With no source given, there is a small sound one."""

    async def run(toml="", **variables):
        source = {} if "[sources." in toml else {"DATABASE_URL": shop_url}
        status = await run_doctor(make_settings(toml, **(source | variables)))
        return Report(status, capsys.readouterr().out)

    return run
