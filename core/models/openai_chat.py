"""OpenAI, Ollama and any compatible endpoint, through langchain-openai."""

import asyncio
import re
from collections.abc import Sequence
from functools import cache

import httpx2
import openai
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from core.errors import ModelError, ModelOverran
from core.models.chat import Completion, Message, estimated_tokens
from core.models.config import ModelEndpoint, ModelOptions
from core.text import shorten

_PING_SECONDS = 10
_UNLISTED = (403, 404, 405, 501)
# OpenAI's reasoning models answer 400 to any temperature.
_REASONING_MODEL = re.compile(r"(^|/)(o\d|gpt-([5-9]|\d\d(?!-turbo)))")
# Loading them takes a tenth of a second, and langchain builds a blocking client as well.
_certificates = cache(httpx2.create_ssl_context)


class OpenAIChat:
    def __init__(self, endpoint: ModelEndpoint, options: ModelOptions, seconds: float) -> None:
        self._endpoint = endpoint
        self._seconds = seconds
        temperature = options.temperature
        if temperature is None and not _REASONING_MODEL.search(endpoint.model):
            temperature = 0
        # aiohttp takes less CPU for each call. It reports a dropped connection as a timeout, so
        # only our own deadline counts as one.
        self._http = openai.DefaultAioHttpClient(verify=_certificates())
        self._client = ChatOpenAI(
            model=endpoint.model,
            base_url=endpoint.base_url,
            # The SDK insists on a key, which local servers ignore.
            api_key=SecretStr(endpoint.api_key or "unused"),
            temperature=temperature,
            timeout=seconds,
            max_completion_tokens=options.output_tokens,
            # Ollama reads only the older name of that cap, which OpenAI may refuse.
            extra_body={"max_tokens": options.output_tokens} if endpoint.ollama else None,
            use_responses_api=False,
            http_client=openai.DefaultHttpxClient(verify=_certificates()),
            http_async_client=self._http,
        )

    async def complete(self, messages: Sequence[Message]) -> Completion:
        try:
            # The SDK's timeout is for each try; this one covers its retries too.
            async with asyncio.timeout(self._seconds):
                reply = await self._client.ainvoke(messages)
        except (TimeoutError, openai.OpenAIError) as error:
            late = isinstance(error, TimeoutError)
            raise (ModelOverran if late else ModelError)(self._explain(error)) from error
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # langchain raises these when a 200 response is not a chat completion.
            raise ModelError(
                f"The model's endpoint sent no chat completion. Check {self._address_setting}."
            ) from error
        usage = reply.usage_metadata
        sent = sum(len(text) for _, text in messages)
        return Completion(
            text=str(reply.text),
            input_tokens=usage["input_tokens"] if usage else estimated_tokens(sent),
            output_tokens=usage["output_tokens"] if usage else estimated_tokens(len(reply.text)),
            cut_off=reply.response_metadata.get("finish_reason") == "length",
        )

    async def ping(self) -> None:
        client = self._client.root_async_client.with_options(max_retries=0, timeout=None)
        try:
            async with asyncio.timeout(_PING_SECONDS):
                await client.models.with_raw_response.list()
        except TimeoutError as error:
            raise ModelError(
                f"Its server did not answer within {_PING_SECONDS} s. "
                f"Check {self._address_setting}, and that no firewall is in the way."
            ) from error
        except openai.OpenAIError as error:
            # A server may not list its models, or not to this key, and still answer questions.
            if getattr(error, "status_code", None) not in _UNLISTED:
                raise ModelError(self._explain(error)) from error

    async def close(self) -> None:
        await self._http.aclose()

    @property
    def _address_setting(self) -> str:
        return "OLLAMA_BASE_URL" if self._endpoint.ollama else "OPENAI_BASE_URL"

    def _explain(self, error: TimeoutError | openai.OpenAIError) -> str:
        model = self._endpoint.model
        match error:
            case TimeoutError():
                return (
                    f"The model timed out after {self._seconds:g} s. "
                    "Try again, or have an admin raise limits.model_seconds."
                )
            case openai.APIConnectionError():
                return (
                    "The model cannot be reached. "
                    f"Check that its server is running, and check {self._address_setting}."
                )
            case openai.RateLimitError(code="insufficient_quota"):
                return "The model account has run out of credit. An admin needs to add to it."
            case openai.RateLimitError():
                return "The model's rate limit is reached (429). Try again in a minute."
            case openai.AuthenticationError() | openai.PermissionDeniedError():
                return f"The endpoint rejects the API key for {model}. Check OPENAI_API_KEY."
            case openai.NotFoundError() if self._endpoint.ollama:
                return f"Ollama has no model {model}. Run: ollama pull {model}"
            case openai.NotFoundError():
                return f"The endpoint has no model {model}. Check OPENAI_MODEL and OPENAI_BASE_URL."
            case openai.InternalServerError():
                return f"The model's server failed ({error.status_code}). Try again in a minute."
            case _:
                body = getattr(error, "body", None)
                cause = body.get("message", error) if isinstance(body, dict) else error
                return (
                    f"The model's endpoint rejected the request: {shorten(str(cause), 200)} "
                    "Check the model's settings."
                )
