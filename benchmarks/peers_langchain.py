"""LangChain's side of `benchmarks.peers`. It runs in the environment of the group `peers`."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from urllib.parse import unquote, urlsplit

from langchain.agents import create_agent
from langchain_community.agent_toolkits import SQLDatabaseToolkit
from langchain_community.agent_toolkits.sql.prompt import SQL_PREFIX
from langchain_community.utilities import SQLDatabase
from langchain_neo4j import GraphCypherQAChain, Neo4jGraph
from langchain_openai import ChatOpenAI

from benchmarks.peers_timing import AGENT_COURSE, serve

NODE_PROPERTIES = """MATCH (n) UNWIND labels(n) AS owner UNWIND keys(n) AS key
RETURN owner, key, min(valueType(n[key])) AS type"""
RELATIONSHIP_PROPERTIES = """MATCH ()-[r]->() UNWIND keys(r) AS key
RETURN type(r) AS owner, key, min(valueType(r[key])) AS type"""
PATTERNS = """MATCH (a)-[r]->(b)
RETURN DISTINCT labels(a)[0] AS start, type(r) AS type, labels(b)[0] AS end"""


def sql_agent(url, model):
    database = SQLDatabase.from_uri(f"{url.replace(':///', ':///file:')}?mode=ro&uri=true")
    tools = SQLDatabaseToolkit(db=database, llm=model).get_tools()
    prompt = SQL_PREFIX.format(dialect=database.dialect, top_k=5) + AGENT_COURSE
    agent = create_agent(model, tools, system_prompt=prompt)

    def ask(question):
        """In its favour, the table counts as shown once the tool's message streams by."""
        messages = {"messages": [{"role": "user", "content": question}]}
        for step in agent.stream(messages, stream_mode="values"):
            last = step["messages"][-1]
            if last.type == "tool":
                assert not last.content.startswith("Error"), last.content
                shown = time.perf_counter()
        return shown

    return ask


def cypher_chain(url, model, **options):
    parts = urlsplit(url)
    address = f"{parts.scheme}://{parts.hostname}:{parts.port}"
    graph = Neo4jGraph(address, parts.username, unquote(parts.password), refresh_schema=False)
    # What it would read through APOC.
    graph.structured_schema = {
        "node_props": properties(graph.query(NODE_PROPERTIES)),
        "rel_props": properties(graph.query(RELATIONSHIP_PROPERTIES)),
        "relationships": graph.query(PATTERNS),
    }
    chain = GraphCypherQAChain.from_llm(
        model, graph=graph, allow_dangerous_requests=True, return_intermediate_steps=True, **options
    )

    def ask(question):
        chain.invoke({"query": question})
        return time.perf_counter()

    return ask


def properties(rows):
    found = {}
    for row in rows:
        kind = row["type"].removesuffix(" NOT NULL")
        found.setdefault(row["owner"], []).append({"property": row["key"], "type": kind})
    return found


@asynccontextmanager
async def open_side(job):
    model = ChatOpenAI(model="stand-in", base_url=job["model"], api_key="unused", temperature=0)
    is_sql = job["url"].startswith("sqlite")
    ask = (sql_agent if is_sql else cypher_chain)(job["url"], model, **job["options"])
    with ThreadPoolExecutor(len(job["cases"])) as threads:
        yield lambda question: asyncio.get_running_loop().run_in_executor(threads, ask, question)


if __name__ == "__main__":
    serve(open_side)
