"""A scripted model behind a real OpenAI-compatible endpoint. It proves plumbing, not accuracy."""

import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


def sql(query):
    return f"```sql\n{query}\n```"


def cypher(query):
    return f"```cypher\n{query}\n```"


@dataclass
class Held:
    """A reply that is not sent until `release.set()`."""

    text: str
    release: threading.Event = field(default_factory=threading.Event)


@dataclass
class Raw:
    """Any response at all."""

    status: int
    body: object = field(default_factory=lambda: {"error": {"message": "scripted failure"}})


def completion(text, finish_reason="stop", **fields):
    message = {"role": "assistant", "content": text, **fields}
    return Raw(
        200,
        {
            "id": "scripted",
            "object": "chat.completion",
            "model": "scripted",
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
        },
    )


def calls(*wanted):
    """A reply that calls tools, each given as its name and its arguments."""
    made = [
        {
            "id": f"call_{number}",
            "type": "function",
            "function": {
                "name": name,
                "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
            },
        }
        for number, (name, arguments) in enumerate(wanted)
    ]
    return completion(None, "tool_calls", tool_calls=made)


class ScriptedModel(ThreadingHTTPServer):
    """Runs in a thread, so that it also serves subprocesses and synchronous tests."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.script = deque()
        self.held = []
        self.listing = Raw(501)
        """The response to GET /models."""
        self.ollama = {}
        """Bodies by their path, such as /api/version, with which it passes for an Ollama."""

    def says(self, *replies):
        """Queue replies, one for each call: text, `Held` or `Raw`. After them it says nothing."""
        self.script.extend(replies)
        self.held += [reply for reply in replies if isinstance(reply, Held)]

    @property
    def prompts(self):
        return [
            "\n".join(m["content"] or "" for m in request["messages"]) for request in self.requests
        ]

    @property
    def results(self):
        """What the tools had returned by the last request."""
        return [m["content"] for m in self.requests[-1]["messages"] if m["role"] == "tool"]

    def handle_error(self, request, client_address):
        """A client that timed out has hung up."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.server.ollama.get(self.path)
        self.respond(Raw(200, body) if body else self.server.listing)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path in self.server.ollama:
            self.do_GET()
            return
        self.server.requests.append(request)
        reply = self.server.script.popleft() if self.server.script else ""
        if isinstance(reply, Held):
            reply.release.wait(60)
            reply = reply.text
        if isinstance(reply, str):
            reply = completion(reply)
        self.respond(reply)

    def respond(self, reply):
        is_page = isinstance(reply.body, str)
        body = (reply.body if is_page else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", "text/html" if is_page else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def model():
    with ScriptedModel() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        for held in server.held:
            held.release.set()
        server.shutdown()
