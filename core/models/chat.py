"""What the core needs of a language model: text in, text out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

Message = tuple[Literal["system", "user", "assistant"], str]

NO_MODEL = (
    "No model is set up, so I answer only verified questions and your own queries. To ask "
    "anything, set OPENAI_API_KEY, or OLLAMA_BASE_URL and OLLAMA_LLM_MODEL for Ollama."
)


@dataclass(frozen=True)
class Completion:
    text: str
    input_tokens: int
    output_tokens: int
    cut_off: bool = False


class ChatModel(Protocol):
    async def complete(self, messages: Sequence[Message]) -> Completion:
        """Fails only with `ModelError`."""

    async def ping(self) -> None:
        """Raises `ModelError` unless the endpoint is up and takes our key. It costs no tokens."""


def estimated_tokens(characters: int) -> int:
    return characters // 4 + 1
