"""Embeddings from the model's own endpoint, through langchain-openai."""

import asyncio
from collections.abc import Sequence

import openai
from langchain_openai import OpenAIEmbeddings
from pydantic import SecretStr

from core.errors import ModelError
from core.models.config import ModelEndpoint
from core.models.embeddings import Vectors, unit_rows
from core.text import printable

_TEXT_CHARACTERS = 8_000


class RemoteEmbedder:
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
