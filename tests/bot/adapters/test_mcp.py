"""MCP, with the SDK's own client."""

import os
import re
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from bot.adapters.mcp.server import build_server
from core.types.request import Request
from tests.support.harness import change, rows_of
from tests.support.model_fake import sql

NAMES = {"query": "SELECT name FROM customer ORDER BY 1"}
AGENT = {"channel": "token:a", "user": "token:a"}


@pytest.fixture
def connected(start, shop_url):
    @asynccontextmanager
    async def connect(toml="", **variables):
        source = {} if "[sources" in toml else {"DATABASE_URL": shop_url}
        ask = await start(f'{toml}\n[http.tokens]\na = "token-of-a"', **source, **variables)
        async with Client(build_server(ask.app, lambda _: Request(text="", **AGENT))) as client:

            async def call(name, **arguments):
                return (await client.call_tool(name, arguments)).structured_content

            call.ask, call.client = ask, client
            yield call

    return connect


async def test_tools_are_read_only_and_return_rows_with_their_warnings(connected):
    repeated = "SELECT COUNT(c.name) FROM customer c JOIN payment p ON p.customer_id = c.id"
    async with connected() as call:
        tools = (await call.client.list_tools()).tools
        names = await call("run_query", **NAMES)
        doubtful = await call("run_query", query=repeated.replace("COUNT(c.name)", "SUM(c.id)"))
        values = await call("sample_values", table="customer", column="country")
        runs = await call.ask("/runs", **AGENT)

    assert {"ask", "run_query", "search_schema", "explain_change"} <= {tool.name for tool in tools}
    assert all(tool.annotations.read_only_hint and tool.output_schema for tool in tools)
    assert names["results"][0]["rows"] == [["Alder"], ["Birch"], ["Cedar"]]
    assert [warning["kind"] for warning in doubtful["warnings"]] == ["fan-out"]
    assert '["Canada", "2"]' in values["output"]
    assert names["run_id"] in [row[0] for row in rows_of(runs)]


async def test_without_a_source_each_tool_finds_its_own(connected, shop_url, hr_url, tmp_path):
    (tmp_path / "hr.yaml").write_text("rules: [Leave out contractors.]")
    toml = (
        f'[sources.shop]\nurl = "{shop_url}"\n[sources.hr]\nurl = "{hr_url}"\ncontext = "hr.yaml"'
    )
    async with connected(toml) as call:
        schema = (await call("search_schema", words="salary"))["output"]
        table = await call("describe_table", table="employee")
        rows = await call("run_query", query="SELECT town FROM office")

    assert all(said in schema for said in ("The source shop (SQLite)", "Leave out contractors"))
    assert table["output"].startswith("In hr:")
    assert "salary" in table["output"]
    assert "password_hash" not in schema + table["output"]
    assert rows["results"][0]["source"] == "hr"


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("run_query", {"query": "DELETE FROM customer"}, "not run"),
        ("run_query", {"query": "SELECT email FROM customer"}, "hidden"),
        ("run_query", {}, "query: Field required"),
        ("drop", {}, "no such tool"),
        ("ask", {"text": "hello"}, "question: Field required"),
    ],
)
async def test_a_refusal_is_an_error_with_its_cause(connected, name, arguments, cause):
    async with connected('[people."token:a"]\nhidden = ["shop.customer.email"]') as call:
        result = await call.client.call_tool(name, arguments)

    assert result.is_error
    assert cause in result.content[0].text


async def test_ask_follows_up_within_a_thread_and_caps_its_rows(connected, model, shop_url):
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 999)"
    change(shop_url, f"CREATE TABLE many AS {numbers} SELECT i FROM n")
    model.says(*[sql("SELECT i FROM many"), ""] * 3)
    async with connected(model=model) as call:
        [result] = (first := await call("ask", question="list many", thread="t"))["results"]
        await call("ask", question="again", thread="t")
        await call("ask", question="again")

    assert (len(result["rows"]), result["truncated"]) == (50, True)
    assert "first 50 of 999 rows" in first["output"]
    assert ["list many" in prompt for prompt in model.prompts[2::2]] == [True, False]


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("/schedule health daily at 9", ""),
        ("/watch SELECT * FROM customer", ""),
        ("/verify", ""),
        ("/forget", ""),
        ("/ingest a note", ""),
        ("/docs remove a", ""),
        ("/docs reindex", ""),
        ("/files remove a", ""),
        ("/gaps accept 1", ""),
        ("/remember a whale is a payment over 15", ""),
        ("remember that a whale is a payment over 15", ""),
        ("yes", ""),
        ("alert me if payments drop unusually", ""),
        ("send us the customers every Monday", "SCHEDULE: every Monday | the customers"),
        ("a whale is a big payer", "DEFINE: whale | a big payer"),
        ("keep this: the sky is blue", "INGEST"),
    ],
)
async def test_even_an_admins_agent_changes_nothing(connected, model, question, reply):
    model.says(reply)
    async with connected('admins = ["token:a"]', model=model) as call:
        assert "I only read" in (await call("ask", question=question))["error"]


async def test_share_rows_binds_every_tool(connected, model):
    model.says(sql("SELECT name FROM customer WHERE country = 'Kanada' OR id = 1"), "", "")
    async with connected("[model]\nshare_rows = false", model=model) as call:
        results = [
            await call("run_query", **NAMES),
            await call("run_query", query="SELECT id FROM customer WHERE country = 'Kanada'"),
            await call("sample_values", table="customer", column="name"),
            await call("describe_table", table="customer"),
            await call("search_schema", words="customer Alder canada"),
            await call("ask", question="who are the customers?"),
            await call("ask", question=f"/query {NAMES['query']}"),
            await call("ask", question="/schema customer"),
            await call(
                "explain_change", query="SELECT signed_up, id FROM customer", after="2020-01-01"
            ),
        ]

    assert not re.search("Alder|Birch|Canada|2026-03", repr(results))
    assert results[1]["warnings"][0]["kind"] == "unknown-value"


async def test_calls_count_towards_the_rate_limit(connected):
    async with connected("[limits]\nrequests_per_minute = 1") as call:
        await call("run_query", **NAMES)

        assert "rate limit" in (await call("ask", question="hello"))["error"]


@pytest.mark.slow
async def test_on_standard_input_and_output(make_environment, shop_url, tmp_path):
    rule = """[people."terminal:mcp"]\nrows = {"shop.customer" = "id = 1"}"""
    environment = {"PATH": os.environ["PATH"], **make_environment(rule, DATABASE_URL=shop_url)}
    command = StdioServerParameters(
        command=sys.executable, args=["-m", "bot", "mcp"], env=environment, cwd=tmp_path
    )

    async with Client(command) as client:
        result = (await client.call_tool("run_query", NAMES)).structured_content

    assert result["results"][0]["rows"] == [["Alder"]]
    assert result["warnings"][0]["kind"] == "row-rules"


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_under_serve(launch, shop_url, mode):
    toml = """[people."token:a"]\nrows = {"shop.customer" = "id = 3"}\n"""
    toml += '[http.tokens]\na = "token-of-a"'
    server = await launch(
        "serve", toml, DATABASE_URL=shop_url, THREADQUERY_API_TOKEN="the-single-one"
    )
    await server.says("Answering on")
    url = f"http://127.0.0.1:{re.search(r'HTTP on 127.0.0.1:([0-9]+)', server.output)[1]}/mcp"

    async def names(token):
        async with (
            httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {token}"}, trust_env=False
            ) as http,
            Client(streamable_http_client(url, http_client=http), mode=mode) as client,
        ):
            return (await client.call_tool("run_query", NAMES)).structured_content["results"][0][
                "rows"
            ]

    assert await names("token-of-a") == [["Cedar"]]
    assert len(await names("the-single-one")) == 3
    async with httpx2.AsyncClient(trust_env=False) as http:
        assert (await http.post(url, json={})).status_code == 401
    server.process.terminate()
    assert await server.ended() == 0


async def test_without_shared_rows_an_error_about_rows_is_withheld(connected, shop_url):
    days = "SELECT signed_up AS day, COUNT(*) AS customers FROM customer GROUP BY 1"
    errors = []
    for share_rows in ("true", "false"):
        async with connected(f"[model]\nshare_rows = {share_rows}") as call:
            errors.append((await call("explain_change", query=days, after="1999-01-01"))["error"])

    assert "2026" in errors[0]
    assert "2026" not in errors[1]
    assert "do not suit" in errors[1]


async def test_every_tool_that_reads_rows_names_the_row_rule(connected):
    rule = '[people."token:a"]\nrows = {"shop.customer" = "id = 1"}'
    async with connected(rule) as call:
        results = [
            await call("run_query", **NAMES),
            await call("sample_values", table="customer", column="country"),
            await call(
                "explain_change",
                query="SELECT name, SUM(id) AS before, MAX(9) AS after FROM customer GROUP BY 1",
            ),
        ]

    for result in results:
        assert [warning["kind"] for warning in result["warnings"]] == ["row-rules"]
        assert result["output"].count("customer where id = 1") == 1
