"""A stand-in for a model, behind an OpenAI-compatible endpoint. It knows each reference query.

Run as `python -m benchmarks.stand_in_model --port 8900 --seconds 1 QUESTIONS.jsonl…`, and set
OPENAI_BASE_URL to the address that it prints. A message needs only to contain a known question.
`GET /v1/received` counts the calls and the characters so far. It shows speed, never accuracy.
"""

import argparse
import asyncio
import json
import os
import re
import socket
from collections import Counter
from pathlib import Path

from aiohttp import web

TABLE = re.compile(r"\b(?:FROM|JOIN)\s+(\w+)", re.IGNORECASE)


class StandIn:
    def __init__(self, queries: dict[str, str], seconds: float) -> None:
        # Longest first, since one question may contain another.
        self._queries = dict(sorted(queries.items(), key=lambda pair: -len(pair[0])))
        self._seconds = seconds
        self._received = Counter(calls=0, characters=0, shared=0)
        self._last_by_opening: dict[str, str] = {}

    async def complete(self, request: web.Request) -> web.Response:
        body = await request.json()
        messages, characters = body["messages"], characters_in(body)
        self._received.update(calls=1, characters=characters, shared=self._shared_prefix(body))
        is_agent = "sql_db_query" in json.dumps(body.get("tools", ()))
        message = self._agent(messages) if is_agent else {"content": self._text(messages)}
        await asyncio.sleep(self._seconds)
        choice = {
            "index": 0,
            "message": {"role": "assistant", **message},
            "finish_reason": "tool_calls" if "tool_calls" in message else "stop",
        }
        read, written = characters // 4, len(str(message)) // 4
        usage = {"prompt_tokens": read, "completion_tokens": written}
        return web.json_response(
            {
                "id": f"stand-in-{self._received['calls']}",
                "object": "chat.completion",
                "created": 0,
                "model": body["model"],
                "choices": [choice],
                "usage": {**usage, "total_tokens": read + written},
            }
        )

    async def models(self, _: web.Request) -> web.Response:
        return web.json_response({"object": "list", "data": []})

    async def received(self, _: web.Request) -> web.Response:
        return web.json_response(self._received)

    def _shared_prefix(self, body: dict) -> int:
        """What a provider could take from its cache of the last request that began alike."""
        tools = "".join(json.dumps(tool, separators=",:") for tool in body.get("tools", ()))
        text = tools + "".join(message["content"] or "" for message in body["messages"])
        last, self._last_by_opening[text[:40]] = self._last_by_opening.get(text[:40], ""), text
        return len(os.path.commonprefix([last, text]))  # noqa: RUF071

    def _query_for(self, text: str) -> str | None:
        return next((query for asked, query in self._queries.items() if asked in text), None)

    def _text(self, messages: list[dict]) -> str:
        first, last = messages[0]["content"], messages[-1]["content"]
        if first.startswith("Answer the question from the rows"):
            _, first_row, *_ = re.findall(r"^\[.*\]$", last, re.MULTILINE)
            return f"The answer is {', '.join(json.loads(first_row))}."
        if first.endswith("SQL Query: "):
            return first.partition("\nDouble check")[0].strip()
        if first.endswith("Helpful Answer:"):
            return "These are the rows."
        # Examples and earlier questions come before the one that is asked.
        query = self._query_for(re.split(r"[Qq]uestion(?: is)?:", last)[-1])
        if query is None:
            return "CANNOT"
        if first.startswith("Task:Generate Cypher"):
            return query
        return f"```{'cypher' if query.startswith('MATCH') else 'sql'}\n{query}\n```"

    def _agent(self, messages: list[dict]) -> dict:
        """The course that the prompt of LangChain's SQL agent lays down, with no wrong turn."""
        query = self._query_for(messages[1]["content"])
        course = [
            ("sql_db_list_tables", {"tool_input": ""}),
            ("sql_db_schema", {"table_names": ", ".join(dict.fromkeys(TABLE.findall(query)))}),
            ("sql_db_query_checker", {"query": query}),
            ("sql_db_query", {"query": query}),
        ]
        step = sum(message["role"] == "tool" for message in messages)
        if step == len(course):
            return {"content": f"The answer is {messages[-1]['content'][:200]}."}
        name, arguments = course[step]
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"id": f"call_{step}", "type": "function", "function": function}
        return {"content": None, "tool_calls": [call]}


def characters_in(body: dict) -> int:
    """What a model would read: the messages' text, the tools' definitions and the calls to them."""
    messages = body["messages"]
    calls = [call["function"] for message in messages for call in message.get("tool_calls", ())]
    structured = (json.dumps(part, separators=",:") for part in (*body.get("tools", ()), *calls))
    return sum(len(message["content"] or "") for message in messages) + sum(map(len, structured))


def read_questions(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=0, help="how long each call takes")
    parser.add_argument("questions", type=Path, nargs="+")
    options = parser.parse_args()
    cases = [case for path in options.questions for case in read_questions(path)]
    model = StandIn({case["question"]: case["query"] for case in cases}, options.seconds)
    app = web.Application()
    app.router.add_post("/v1/chat/completions", model.complete)
    app.router.add_get("/v1/models", model.models)
    app.router.add_get("/v1/received", model.received)
    listener = socket.create_server(("127.0.0.1", options.port), backlog=1024)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/v1", flush=True)
    web.run_app(app, sock=listener, backlog=1024, print=None, access_log=None)


if __name__ == "__main__":
    main()
