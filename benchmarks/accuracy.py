"""How often a real model's answers are right, with no verified questions.

Run as `python -m benchmarks.accuracy SET…`, with a model set in the environment. The sets are in
`question_sets.py`. `peer` is LangChain's create_sql_query_chain on the set `spider`, and
`peer_agent` its SQL agent on `held_out`. Both need the dependency group `peers`.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.peers_timing import AGENT_COURSE
from benchmarks.question_sets import SQLITE_FILES, question_set
from bot.app.settings import load_settings
from core.evaluation.grading import EvalCase, reference_rows, same_rows
from core.models.extraction import find_query
from core.sources.sql.source import SqlSource
from core.types.errors import ThreadqueryError
from core.types.options import Limits
from core.types.visibility import Visibility
from tests.support.servers import SHARED

# A small model sometimes repeats itself without end, and on a CPU that takes minutes.
OUTPUT_TOKENS = 300
MODEL_SECONDS = 1800
AGENT_CALLS = 8


def measure_threadquery(name: str, home: Path) -> None:
    config, cases = home / "threadquery.toml", home / "cases.jsonl"
    variables = {**os.environ, "THREADQUERY_HOME": str(home), "THREADQUERY_CONFIG": str(config)}

    def threadquery(*arguments: object) -> None:
        command = [sys.executable, "-m", "bot", *map(str, arguments)]
        subprocess.run(command, env=variables, check=True)

    with question_set(name, home) as questions:
        lines = ["[limits]", f"model_seconds = {MODEL_SECONDS}"]
        lines += ["[model]", f"output_tokens = {OUTPUT_TOKENS}"]
        for source, settings in questions.sources.items():
            lines += [f"[sources.{source}]", *(f"{k} = '{v}'" for k, v in settings.items())]
        config.write_text("\n".join(lines), encoding="utf-8")
        cases.write_text("\n".join(map(json.dumps, questions.cases)), encoding="utf-8")
        if name == "northwind":
            threadquery("load", "northwind", SHARED / "data/northwind")
        threadquery("eval", cases)


async def chain_query(model, database, question: str) -> str:
    from langchain_classic.chains import create_sql_query_chain

    # In the peer's favour: no limit of five rows, and fences or prose are cleaned away for it.
    return await create_sql_query_chain(model, database, k=10_000).ainvoke({"question": question})


async def agent_query(model, database, question: str) -> str:
    """The last query that the agent ran or, in its favour, one that it only wrote down."""
    from langchain.agents import create_agent
    from langchain_community.agent_toolkits import SQLDatabaseToolkit
    from langchain_community.agent_toolkits.sql.prompt import SQL_PREFIX

    prompt = SQL_PREFIX.format(dialect=database.dialect, top_k=10_000) + AGENT_COURSE
    tools = SQLDatabaseToolkit(db=database, llm=model).get_tools()
    agent = create_agent(model, tools, system_prompt=prompt)
    asked = {"messages": [{"role": "user", "content": question}]}
    ran, replies = "", []
    async for step in agent.astream(asked, stream_mode="values"):
        replies = [message for message in step["messages"] if message.type == "ai"]
        for call in replies[-1].tool_calls if replies else ():
            ran = call["args"].get("query", ran) if call["name"] == "sql_db_query" else ran
        if len(replies) == AGENT_CALLS:
            break
    return ran or replies[-1].text


PEERS = {"peer": ("spider", chain_query), "peer_agent": ("held_out", agent_query)}


async def measure_peer(name: str, home: Path) -> None:
    from langchain_community.utilities import SQLDatabase
    from langchain_openai import ChatOpenAI

    endpoint = load_settings().endpoint
    model = ChatOpenAI(
        model=endpoint.model,
        base_url=endpoint.base_url,
        api_key=endpoint.api_key or "unused",
        temperature=0,
        timeout=MODEL_SECONDS,
        extra_body={"max_tokens": OUTPUT_TOKENS} if endpoint.ollama else None,
    )
    verdicts = Counter()
    set_name, write_query = PEERS[name]
    with question_set(set_name, home) as questions:
        cases = [EvalCase.model_validate(case) for case in questions.cases]
    for case in cases:
        url = f"sqlite:///{SQLITE_FILES[case.db]}"
        database = SQLDatabase.from_uri(f"sqlite:///file:{SQLITE_FILES[case.db]}?mode=ro&uri=true")
        written = await write_query(model, database, case.question)
        source = SqlSource(case.db, url, Limits())
        try:
            [reference] = await reference_rows(case, source, None)
            result = await source.query(find_query(written) or written, Visibility())
            verdict = "right" if same_rows(result.rows, reference) else "wrong without a warning"
        except ThreadqueryError:
            verdict = "failed"
        await source.close()
        verdicts[verdict] += 1
        print(case.id, verdict, json.dumps(written), file=sys.stderr)
    for verdict, count in verdicts.most_common():
        print(f"{verdict:<24}{count:>3}{count / verdicts.total():>7.0%}")


def main() -> None:
    for name in sys.argv[1:]:
        print(f"\n== {name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            if name in PEERS:
                asyncio.run(measure_peer(name, Path(folder)))
            else:
                measure_threadquery(name, Path(folder))


if __name__ == "__main__":
    main()
