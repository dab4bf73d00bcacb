"""Nothing that a user can set or type goes undocumented."""

import re
import sys
from pathlib import Path
from textwrap import dedent
from types import ModuleType

import pytest

from bot.app.config_file import ConfigFile, HttpOptions, SourceSettings, StandingSchedule
from bot.app.environment import Environment
from bot.cli.main import build_parser
from bot.queue.metrics import Metrics
from core.checks import registry
from core.types.access import ChannelRule
from core.types.options import HealthOptions, KnowledgeOptions, Limits, ModelOptions

ROOT = Path(__file__).parents[1]
VARIABLES = {name.upper() for name in Environment.model_fields}
TABLES = [ConfigFile, SourceSettings, ChannelRule, Limits, ModelOptions]
TABLES += [KnowledgeOptions, HealthOptions, HttpOptions, StandingSchedule]
SETTINGS_PAGES = ("configuration.md", "security.md", "knowledge.md", "schedules.md", "http.md")
SETTINGS_PAGES += ("files.md",)


def code_words(*pages):
    text = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in pages)
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text))))


def test_every_variable_is_documented_and_in_the_example():
    assert code_words("configuration.md") >= VARIABLES
    assert set(re.findall(r"^(\w+)=", (ROOT / ".env.example").read_text(), re.M)) == VARIABLES


@pytest.mark.parametrize("table", TABLES)
def test_every_key_is_documented(table):
    assert set(table.model_fields) <= code_words(*SETTINGS_PAGES) | set(
        re.findall(r"^(\w+) = ", (ROOT / "docs/schedules.md").read_text(encoding="utf-8"), re.M)
    )


def test_every_command_is_documented():
    commands = re.findall(r"^    (\w+)  ", build_parser().format_help(), re.M)
    assert "serve" in commands
    assert set(commands) <= code_words("commands.md")


def test_every_metric_is_documented():
    names = {family.name for family in Metrics().registry.collect()}
    ours = {name.removeprefix("threadquery_") for name in names if name.startswith("threadquery_")}
    assert "runs" in ours
    assert ours <= {word.removesuffix("_total") for word in code_words("operations.md")}


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


async def test_the_worked_check_finds_what_its_page_says(start, shop_url, monkeypatch):
    page = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
    module = ModuleType("core.checks.sql.unordered_limit")
    exec(dedent(re.search(r"```python\n(.*?)```", page, re.S)[1]), module.__dict__)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setattr(registry, "MODULES", [*registry.MODULES, "sql.unordered_limit"])
    ask = await start(DATABASE_URL=shop_url)

    cut = await ask("/query SELECT name FROM customer LIMIT 2")
    whole = await ask("/query SELECT name FROM customer LIMIT 9")

    assert [warning.kind for warning in cut.run.warnings] == ["unordered-limit"]
    assert whole.run.warnings == ()
