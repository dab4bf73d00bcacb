"""The threadquery command."""

import json
import subprocess
import sys

import pytest

from tests.support.model_fake import sql
from tests.support.servers import shared_path


def test_help_imports_nothing_heavy():
    script = "import sys, bot.cli.main as m; m.build_parser(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pydantic", "langgraph", "rich", "sqlglot", "sqlalchemy", "neo4j"} & set(loaded)


def test_with_nothing_set_the_demo_answers_from_a_pipe(shell):
    done = shell("chat", stdin="top 3 products by revenue\n\nwhy is the sky blue\nquit\nhelp\n")
    assert (done.returncode, done.stderr) == (0, "")
    assert "demo · 3 rows" in done.stdout
    assert "verified" in done.stdout
    assert "OPENAI_API_KEY" in done.stdout
    assert "/forget" not in done.stdout


def test_json_has_the_documented_shape_and_memory_outlives_the_process(shell, model, shop_url):
    query = "SELECT name, signed_up FROM customer WHERE id = 1"
    model.says(sql(query), "It is Alder.")
    done = shell("ask", "Who", "came first?", "--json", model=model, DATABASE_URL=shop_url)
    printed = json.loads(done.stdout)
    assert printed.pop("output").startswith("It is Alder.\n\n| Name | Signed up |")
    assert printed.pop("plan")[0].keys() == {"agent", "action", "status"}
    assert printed.pop("duration_ms") > 0
    run_id = printed.pop("run_id")
    assert printed == {
        "intent": "query",
        "quality": {},
        "error": None,
        "results": [
            {
                "source": "shop",
                "query": query,
                "columns": ["name", "signed_up"],
                "rows": [["Alder", "2026-03-05"]],
                "truncated": False,
            }
        ],
        "warnings": [],
        "model_calls": 2,
        "files": [],
        "verified": False,
    }
    shown = shell(
        "chat",
        stdin=f"and second?\n/runs {run_id}",
        model=model,
        DATABASE_URL=shop_url,
        own_process=True,
    )
    assert query in model.prompts[2]
    assert "Question: Who came first?" in shown.stdout


def test_a_refusal_is_exit_status_1(shell, shop_url):
    done = shell("query", "DROP TABLE customer", "--json", DATABASE_URL=shop_url)
    assert done.returncode == 1
    assert json.loads(done.stdout)["results"] == []


def test_a_channel_is_asked_as_one_of_its_members(shell, shop_url):
    rules = {"toml": '[channels."slack:C1"]\nsources = ["shop"]', "DATABASE_URL": shop_url}
    statuses = [
        shell("query", "SELECT 1", *channel, **rules).returncode
        for channel in ([], ["--channel", "slack:C1"], ["--channel", "slack:C2"])
    ]
    assert statuses == [0, 0, 1]


def test_a_bad_setting_stops_the_start(shell):
    done = shell("sources", DB_PORT="many", own_process=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("threadquery: Bad setting: DB_PORT")
    assert done.stderr.count("\n") == 1


def test_escapes_and_markup_in_a_row_stay_text(shell, shop_url):
    query = "SELECT char(27) || '[2J [bold]x[/bold] :smile:' AS \"[red]note\""
    printed = shell("query", query, DATABASE_URL=shop_url).stdout
    assert "\x1b" not in printed
    assert "\\x1b[2J [bold]x[/bold] :smile:" in printed
    assert "[red]note" in printed


@pytest.mark.slow
def test_a_loaded_northwind_appears_as_a_source(shell):
    loaded = shell("load", "northwind", str(shared_path("data/northwind")))
    assert "830 Order" in loaded.stdout
    assert "Rejoined 185 rows" in loaded.stdout
    brazil = "MATCH (o:Order {shipCountry: 'Brazil'}) RETURN count(o)"
    [result] = json.loads(shell("query", brazil, "--json").stdout)["results"]
    assert (result["source"], result["rows"]) == ("northwind", [[83]])


def test_ingest_takes_several_paths_and_its_options(shell, tmp_path, knowledge_folder):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/graph").symlink_to(knowledge_folder)
    for name, text in {"my notes.txt": "Quinces ripen late.", "b.md": "Figs ripen early."}.items():
        (tmp_path / name).write_text(text)
    assert shell("ingest", "my notes.txt", "b.md", "--shared").stdout.count("Added") == 2
    found = shell("search", "quinces", "--source", "demo", "--strategy", "graph")
    assert "nothing relevant" in found.stdout
    assert "my notes.txt (shared)" in shell("docs", "--channel", "slack:C9").stdout
    assert shell("docs", "remove", "b.md", "--shared").returncode == 0
