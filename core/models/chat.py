"""What the core needs of a language model, and how its answer is told from its reasoning."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal, Protocol

_NOTICE_DAYS = 90
SCHEMA_CHARACTERS = 80_000
# The rest of a context is for the instructions, the conversation, tool results and the reply.
_SCHEMA_SHARE = 0.35
_SHRINKS_TO = 0.6

NO_MODEL = (
    "No model is set up, so I answer only verified questions and your own queries. To ask "
    "anything, set OPENAI_API_KEY, or OLLAMA_BASE_URL and OLLAMA_LLM_MODEL for Ollama."
)

# A token inside a string literal is data, as in LIKE '%</think>%'.
_STRING = r"""(?<!\w)(?:'(?:[^'\n]|'')*'|"[^"\n]*")(?!\w)"""
_TOKEN = re.compile(
    rf"(?P<string>{_STRING})"
    # The channels of gpt-oss and Gemma.
    r"|<\|channel\|?>(?P<channel>\w+)(?:[^\n]*?<\|message\|>)?|<\|start\|>assistant"
    r"|(?P<tag></?[|｜]?/?[A-Za-z][\w:.▁-]*(?: +\w+=\S+?)*[|｜]?>|◁/?\w+▷|\[/?[A-Z_]{4,}\])"
)
_REASONING = re.compile(r"think|thought|reason|analysis|scratch|reflect|monologue|^plan", re.I)
_CLOSING = re.compile(r"/|\bend|_end\b", re.I)
_END_OF_TURN = re.compile(
    r"</s>|<eos>|<turn\|>|<[|｜]?(?:im_end|eo[tm](?:_id)?|end|return"
    r"|end[_▁]?of[_▁]?(?:turn|text|sentence)(?:_token)?)[|｜]?>",
    re.I,
)
_ANSWER = re.compile(r"sql|cypher|query|answer|response|output|final|result|solution|code", re.I)
# Whatever its tags are called, a block that comes before the answer is not the answer.
_OPENING_BLOCK = re.compile(r"\s*<([\w:.-]{4,})>.*?</\1>(?=\s*[\n<`]\s*\S)", re.DOTALL)


@dataclass(frozen=True)
class ToolCall:
    """A model's request to call one tool."""

    id: str
    name: str
    arguments: Mapping[str, object] | None
    """None if the model wrote no JSON object."""


@dataclass(frozen=True)
class ToolCalls:
    """The message in which a model called tools."""

    calls: tuple[ToolCall, ...]


@dataclass(frozen=True)
class ToolMessage:
    """The message that answers one call."""

    call_id: str
    text: str


Message = tuple[Literal["system", "user", "assistant"], str] | ToolCalls | ToolMessage
ToolSchema = Mapping[str, object]
"""A tool's name, description and parameters, as the chat completions API takes them."""


def characters_in(messages: Sequence[Message], tools: Sequence[ToolSchema] = ()) -> int:
    size = sum(len(json.dumps(tool, separators=(",", ":"))) for tool in tools)
    for message in messages:
        if isinstance(message, ToolCalls):
            size += sum(len(call.name) + len(json.dumps(call.arguments)) for call in message.calls)
        else:
            size += len(message.text if isinstance(message, ToolMessage) else message[1])
    return size


@dataclass
class Abilities:
    """What a model can take. Its client corrects this whenever the endpoint refuses a request."""

    tools: bool = True
    schema_characters: int = SCHEMA_CHARACTERS
    context_characters: int | None = None
    """The most that a request may hold. None if no limit is known."""

    def set_context(self, characters: int) -> None:
        self.context_characters = characters
        self.schema_characters = min(self.schema_characters, int(characters * _SCHEMA_SHARE))

    def shrink(self, refused_characters: int) -> None:
        self.set_context(int(refused_characters * _SHRINKS_TO))


@dataclass(frozen=True)
class Completion:
    """A model's reply."""

    text: str
    """The answer alone, without reasoning or control tokens."""
    input_tokens: int
    output_tokens: int
    cut_off: bool = False
    """It reached the limit on its length."""
    calls: tuple[ToolCall, ...] = ()
    cached_tokens: int = 0
    """Those of `input_tokens` that the provider read from its cache."""


@dataclass(frozen=True)
class Shutdown:
    """The day on which a provider has said that it will turn a model off."""

    model: str
    day: date

    def is_near(self, today: date) -> bool:
        return (self.day - today).days <= _NOTICE_DAYS

    def notice(self, today: date) -> str:
        when = "shuts" if self.day > today else "shut"
        return f"{self.model} {when} down on {self.day}. Set OPENAI_MODEL to a current model."


class ChatModel(Protocol):
    """A language model. `OpenAIChat` is the one implementation."""

    async def abilities(self) -> Abilities:
        """From the settings and from what the endpoint has told. It never fails."""

    async def complete(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSchema] = (),
        *,
        may_call: bool = True,
    ) -> Completion:
        """Fails only with `ModelError`. Without `may_call`, the model is told to call no tool."""

    async def ping(self) -> Shutdown | None:
        """Raises `ModelError` unless the endpoint is up and takes our key. It costs no tokens."""


def estimated_tokens(characters: int) -> int:
    return characters // 4 + 1


def answer_in(reply: str) -> str:
    """The reply without its reasoning, and without anything after the end of its turn."""
    while (block := _OPENING_BLOCK.match(reply)) and not _ANSWER.search(block[1]):
        reply = reply[block.end() :]
    answer, position, is_reasoning = "", 0, False
    for token in _TOKEN.finditer(reply):
        role = _role(token)
        if role == "text":
            continue
        if not is_reasoning:
            answer += reply[position : token.start()]
        position = token.end()
        if role == "open":
            is_reasoning = True
        elif role == "close":
            # Some templates open the reasoning in the prompt, so only its end is in the reply.
            answer, is_reasoning = answer if is_reasoning else "", False
        elif role == "end" and not is_reasoning:
            return answer.strip()
    return (answer if is_reasoning else answer + reply[position:]).strip()


def _role(token: re.Match[str]) -> str:
    """One of text, open and close (of reasoning), end (of the turn) and control."""
    if token["channel"]:
        return "close" if token["channel"] == "final" else "open"
    text = token[0]
    if token["string"]:
        return "text"
    if text == "<channel|>":
        return "close"
    if _END_OF_TURN.fullmatch(text):
        return "end"
    name = text.strip("<>[]◁▷|｜/").split()[0]
    if text[0] == "[" and name not in ("THINK", "THINKING", "THOUGHT"):
        # SQLite quotes names this way.
        return "text"
    if _REASONING.search(name):
        return "close" if _CLOSING.search(text) else "open"
    is_control = "|" in text or "｜" in text or name.casefold() in ("answer", "response")
    return "control" if is_control else "text"
