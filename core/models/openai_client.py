"""OpenAI, Ollama and any compatible endpoint: chat and embeddings, through langchain-openai."""

import asyncio
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import cache
from typing import Any

import httpx2
import openai
from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI, OpenAIEmbeddings
from pydantic import SecretStr, ValidationError

from core.models.chat import (
    SCHEMA_CHARACTERS,
    Abilities,
    Completion,
    Message,
    Shutdown,
    ToolCall,
    ToolCalls,
    ToolMessage,
    ToolSchema,
    answer_in,
    characters_in,
    estimated_tokens,
)
from core.models.embeddings import Vectors, unit_rows
from core.models.ollama import OllamaModel, describe_model
from core.types.errors import BeyondModel, IncompleteReply, ModelError
from core.types.options import DEFAULT_MODEL, ModelEndpoint, ModelOptions
from core.types.text import printable, shorten

_PING_SECONDS = 10
_UNLISTED = (400, 403, 404, 405, 501)
# Compatible servers have their own words for these. Any other reason is a failure.
_FINISHED = ("", "stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", "tool_calls")
_CUT_OFF = ("length", "max_tokens", "model_length")
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|credit|balance)|credit[_ ]balance|spend_limit", re.I
)
_BAD_KEY = re.compile(
    r"(invalid|incorrect)[_ ]api[_ ]key|api[_ ]key.{0,10}(not.|in)valid|valid api key", re.I
)
_TOO_LONG = re.compile(
    r"context[_ ]?(length|size|window)|maximum (model|prompt) length|(prompt|input) is too long"
    r"|input tokens exceed|exceeds the maximum number of tokens|request too large",
    re.I,
)
_NO_TOOLS = re.compile(
    r"(not |n't |un|that )support(s|ed)?\b.{0,40}\b(tool|function)"
    r"|\b(tool|function).{0,40}\b(requires?|not (supported|enabled|permitted)|unsupported)"
    r"|(unrecognized|unknown).{0,40}\btools\b"
    # These want a call's reasoning sent back with it, which langchain does not keep.
    r"|thought_signature|reasoning_content",
    re.I,
)
# For names and SQL, which take more tokens than prose does.
_CHARACTERS_PER_TOKEN = 3.5
# Loading them takes a tenth of a second, and langchain builds a blocking client as well.
_certificates = cache(httpx2.create_ssl_context)

_TEXT_CHARACTERS = 8_000


class OpenAIChat:
    """A `ChatModel` that speaks the chat completions API."""

    def __init__(self, endpoint: ModelEndpoint, options: ModelOptions, seconds: float) -> None:
        self._endpoint = endpoint
        self._seconds = seconds
        self._options = options
        self._ollama: OllamaModel | None = None
        self._may_be_ollama = "api.openai.com" not in endpoint.base_url
        self._abilities = Abilities(
            options.tools is not False, options.schema_characters or SCHEMA_CHARACTERS
        )
        if endpoint.ollama:
            self._adapt_to(OllamaModel())
        default_effort = "none" if endpoint.model == DEFAULT_MODEL else None
        # aiohttp takes less CPU for each call. It reports a dropped connection as a timeout, so
        # only our own deadline counts as one.
        self._http = openai.DefaultAioHttpClient(verify=_certificates())
        self._client = ChatOpenAI(
            model=endpoint.model,
            base_url=endpoint.base_url,
            # The SDK insists on a key, which local servers ignore.
            api_key=SecretStr(endpoint.api_key or "unused"),
            temperature=options.temperature,
            reasoning_effort=options.reasoning_effort or default_effort,
            timeout=seconds,
            max_completion_tokens=options.output_tokens,
            use_responses_api=False,
            http_client=openai.DefaultHttpxClient(verify=_certificates()),
            http_async_client=self._http,
        )

    async def abilities(self) -> Abilities:
        if self._may_be_ollama:
            endpoint = self._endpoint
            # A server that is down is reported by the call that follows.
            with suppress(httpx2.HTTPError):
                found = await describe_model(self._http, endpoint.base_url, endpoint.model)
                self._may_be_ollama = found is not None and not found.is_loaded
                if found and found != self._ollama:
                    self._adapt_to(found)
        return self._abilities

    def _adapt_to(self, model: OllamaModel) -> None:
        """Ollama cuts a long prompt without a word, so its limit must be known beforehand."""
        options, self._ollama = self._options, model
        self._abilities = Abilities(model.has_tools if options.tools is None else options.tools)
        if options.schema_characters:
            self._abilities.schema_characters = options.schema_characters
        else:
            self._abilities.set_context(int(model.context_tokens * _CHARACTERS_PER_TOKEN))

    def _parameters(self, tools: Sequence[ToolSchema], may_call: bool) -> dict[str, Any]:
        parameters: dict[str, Any] = {}
        if tools:
            parameters["tools"] = [{"type": "function", "function": tool} for tool in tools]
            parameters |= {} if may_call else {"tool_choice": "none"}
        if self._ollama:
            # Many hosted models refuse any temperature, and Ollama would take none as 1.
            parameters["temperature"] = self._options.temperature or 0
            # Ollama reads only the older name of that cap, which OpenAI may refuse.
            parameters["extra_body"] = {"max_tokens": self._options.output_tokens}
        return parameters

    async def complete(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSchema] = (),
        *,
        may_call: bool = True,
    ) -> Completion:
        await self.abilities()
        sent = characters_in(messages, tools)
        try:
            # The SDK's timeout is for each try; this one covers its retries too.
            async with asyncio.timeout(self._seconds):
                reply = await self._client.ainvoke(
                    list(map(_for_langchain, messages)), **self._parameters(tools, may_call)
                )
        except TimeoutError as error:
            raise IncompleteReply(
                f"The model timed out after {self._seconds:g} s. "
                "Try again, or have an admin raise limits.model_seconds."
            ) from error
        except openai.OpenAIError as error:
            self._learn_from(f"{error} {getattr(error, 'body', '')}", sent, had_tools=bool(tools))
            raise self._failure(error) from error
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            if isinstance(error, ValidationError) and "tool_calls" in str(error):
                # langchain cannot hold a call whose arguments are JSON of another shape.
                unreadable = ToolCall("call_0", "unreadable", None)
                return Completion("", estimated_tokens(sent), 0, calls=(unreadable,))
            # langchain raises these when a 200 response is not a chat completion, and passes an
            # `error` body on as the argument.
            body = error.args[0] if error.args else None
            if isinstance(body, dict):
                self._learn_from(str(body), sent, had_tools=bool(tools))
                code = str(body.get("code"))
                raise ModelError(
                    self._advice(int(code) if code.isdecimal() else 0, body)
                ) from error
            raise ModelError(
                f"The model's endpoint sent no chat completion. Check {self._endpoint.url_setting}."
            ) from error
        # The server is up, so if it has not answered as an Ollama by now, it is none.
        self._may_be_ollama &= self._ollama is not None
        reason = str(reply.response_metadata.get("finish_reason") or "").casefold()
        if reply.additional_kwargs.get("refusal") or reason == "refusal":
            raise IncompleteReply("The model refused to answer that. Try other words.")
        if reason not in _FINISHED + _CUT_OFF:
            advice = "Try other words." if reason == "content_filter" else "Try again."
            raise IncompleteReply(
                f"The model's provider cut the answer short ({shorten(reason, 40)}), "
                f"so I did not use it. {advice}"
            )
        usage = reply.usage_metadata
        return Completion(
            # A lone surrogate could be neither sent nor stored.
            text=answer_in(reply.text.encode(errors="replace").decode()),
            input_tokens=usage["input_tokens"] if usage else estimated_tokens(sent),
            output_tokens=usage["output_tokens"] if usage else estimated_tokens(len(reply.text)),
            cut_off=reason in _CUT_OFF,
            calls=_calls_in(reply),
            cached_tokens=usage.get("input_token_details", {}).get("cache_read", 0) if usage else 0,
        )

    def _learn_from(self, refusal: str, sent: int, *, had_tools: bool) -> None:
        """Raises `BeyondModel` if a smaller request, or one without tools, may pass."""
        if _TOO_LONG.search(refusal):
            self._abilities.shrink(sent)
            raise BeyondModel(
                "The request is too long for the model's context. "
                "Ask something shorter, or have an admin give the model a larger context."
            )
        if had_tools and _NO_TOOLS.search(refusal):
            self._abilities.tools = False
            raise BeyondModel("The model takes no tools. An admin can set model.tools = false.")

    async def ping(self) -> Shutdown | None:
        try:
            async with asyncio.timeout(_PING_SECONDS):
                return await self._announced_shutdown()
        except TimeoutError as error:
            raise ModelError(
                f"Its server did not answer within {_PING_SECONDS} s. "
                f"Check {self._endpoint.url_setting}, and that no firewall is in the way."
            ) from error
        except openai.OpenAIError as error:
            # A server may not list its models, or not to this key, and still answer questions.
            if getattr(error, "status_code", None) in _UNLISTED:
                return None
            raise self._failure(error) from error

    async def close(self) -> None:
        await self._http.aclose()

    async def _announced_shutdown(self) -> Shutdown | None:
        client = self._client.root_async_client.with_options(max_retries=0, timeout=None)
        model = self._endpoint.model
        try:
            listing = await client.models.with_raw_response.list()
        except openai.AuthenticationError:
            # A key may be good for chat alone. An empty chat then fails with 400, for free.
            await client.chat.completions.create(model=model, messages=[])
            return None
        try:
            [entry] = (m for m in json.loads(listing.text)["data"] if m["id"] == model)
            return Shutdown(model, date.fromisoformat(entry["shutdown_date"][:10]))
        except (LookupError, TypeError, ValueError):
            return None

    def _failure(self, error: openai.OpenAIError) -> ModelError:
        if isinstance(error, openai.APIConnectionError):
            return ModelError(
                "The model cannot be reached. "
                f"Check that its server is running, and check {self._endpoint.url_setting}."
            )
        body = getattr(error, "body", None)
        status = getattr(error, "status_code", 0)
        return ModelError(
            self._advice(status, body if isinstance(body, dict) else {"message": error})
        )

    def _advice(self, status: int, body: dict[str, object]) -> str:
        """Providers disagree on statuses, so the body's own words come first."""
        model = self._endpoint.model
        said = " ".join(str(body.get(key)) for key in ("type", "code", "message"))
        if status == 402 or _NO_CREDIT.search(said):
            return (
                "The model account has run out of credit, or has reached its spending limit. "
                "An admin needs to raise it with the provider."
            )
        if status == 401 or _BAD_KEY.search(said):
            return f"The endpoint rejects the API key for {model}. Check OPENAI_API_KEY."
        cause = printable(shorten(str(body.get("message", body)), 200)).rstrip(".")
        if status == 403:
            return (
                f"This account has no access to {model} ({cause}). An admin can allow it with "
                "the provider, or name another model in OPENAI_MODEL."
            )
        if status == 404 and self._endpoint.ollama:
            return f"Ollama has no model {model}. Run: ollama pull {model}"
        if status == 404:
            return (
                f"The endpoint has no model {model} for this account, or it has been shut down. "
                "Check OPENAI_MODEL and OPENAI_BASE_URL."
            )
        if status == 429:
            return "The model's rate limit is reached (429). Try again in a minute."
        if status >= 500:
            return f"The model's server failed ({status}). Try again in a minute."
        return f"The model's endpoint rejected the request: {cause}. Check the model's settings."


def _for_langchain(message: Message) -> Any:
    if isinstance(message, ToolMessage):
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    if isinstance(message, ToolCalls):
        calls = [{"id": c.id, "name": c.name, "args": c.arguments or {}} for c in message.calls]
        return AIMessage("", tool_calls=calls)
    return message


def _calls_in(reply: AIMessage) -> tuple[ToolCall, ...]:
    """Some servers give a call no id, and JSON can spell a lone surrogate."""
    written = [(call["id"], call["name"], call["args"]) for call in reply.tool_calls]
    calls = [*written, *((call["id"], call["name"], None) for call in reply.invalid_tool_calls)]
    cleaned = json.loads(json.dumps(calls, ensure_ascii=False).encode(errors="replace"))
    return tuple(
        ToolCall(call_id or f"call_{number}", name or "unnamed", arguments)
        for number, (call_id, name, arguments) in enumerate(cleaned)
    )


class RemoteEmbedder:
    """An embedding model on the chat model's endpoint."""

    def __init__(
        self, endpoint: ModelEndpoint, model: str, dimensions: int | None, seconds: float
    ) -> None:
        self._model = model
        self._dimensions = dimensions
        self._seconds = seconds
        self._http = openai.DefaultAsyncHttpxClient()
        self._client = OpenAIEmbeddings(
            model=model,
            dimensions=dimensions,
            openai_api_base=endpoint.base_url,
            # The SDK insists on a key, which local servers ignore.
            openai_api_key=SecretStr(endpoint.api_key or "unused"),
            request_timeout=seconds,
            # Otherwise it sends OpenAI's token ids, which mean nothing to other models.
            check_embedding_ctx_length=False,
            http_async_client=self._http,
        )

    @property
    def name(self) -> str:
        return f"{self._model}/{self._dimensions}" if self._dimensions else self._model

    async def embed(self, texts: Sequence[str]) -> Vectors:
        # OpenAI refuses an empty text.
        sent = [printable(text[:_TEXT_CHARACTERS]) or " " for text in texts]
        try:
            # The SDK's timeout is for each try; this one covers its retries too.
            async with asyncio.timeout(self._seconds):
                vectors = unit_rows(await self._client.aembed_documents(sent))
        except (TimeoutError, openai.APITimeoutError) as error:
            raise self._failure(f"timed out after {self._seconds:g} s") from error
        except openai.APIStatusError as error:
            raise self._failure(f"is refused by its endpoint ({error.status_code})") from error
        except openai.OpenAIError as error:
            raise self._failure("cannot be reached") from error
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # langchain raises these when a 200 response holds no embeddings.
            raise self._failure("sent no vectors") from error
        if len(vectors) != len(texts):
            raise self._failure("sent the wrong number of vectors")
        return vectors

    async def close(self) -> None:
        await self._http.aclose()

    def _failure(self, cause: str) -> ModelError:
        return ModelError(
            f"The embedding model {self._model} {cause}. Check EMBEDDING_MODEL and the endpoint."
        )
