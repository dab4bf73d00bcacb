"""What the core needs of a language model: text in, text out."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal, Protocol

Message = tuple[Literal["system", "user", "assistant"], str]

_NOTICE_DAYS = 90

NO_MODEL = (
    "No model is set up, so I answer only verified questions and your own queries. To ask "
    "anything, set OPENAI_API_KEY, or OLLAMA_BASE_URL and OLLAMA_LLM_MODEL for Ollama."
)


@dataclass(frozen=True)
class Completion:
    """A model's reply."""

    text: str
    """The answer alone, without reasoning or control tokens."""
    input_tokens: int
    output_tokens: int
    cut_off: bool = False
    """It reached the limit on its length."""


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
    async def complete(self, messages: Sequence[Message]) -> Completion:
        """Fails only with `ModelError`."""

    async def ping(self) -> Shutdown | None:
        """Raises `ModelError` unless the endpoint is up and takes our key. It costs no tokens."""


def estimated_tokens(characters: int) -> int:
    return characters // 4 + 1
