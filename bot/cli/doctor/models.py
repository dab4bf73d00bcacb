"""The chat model and the embeddings."""

import asyncio
import time
from datetime import date
from importlib import import_module
from pathlib import Path
from urllib.parse import urlsplit

from bot.adapters.adapter import Diagnoses, Diagnosis
from bot.app.settings import RemoteEmbeddings, Settings
from core.models.chat import NO_MODEL
from core.models.embeddings import LocalEmbedder

_GREETING = "Reply with the word OK."


def load_clients() -> None:
    """The import holds up the event loop, which would make another check time out."""
    import_module("core.models.openai_client")


async def check_model(settings: Settings) -> Diagnoses:
    """A list of models is no proof of a name, of credit or of the options, so it is also asked."""
    endpoint = settings.endpoint
    if endpoint is None:
        yield Diagnosis("warning", NO_MODEL)
        return
    from core.models.openai_client import OpenAIChat

    seconds = settings.limits.model_seconds
    model = await asyncio.to_thread(OpenAIChat, endpoint, settings.model, seconds)
    try:
        if shutdown := await model.ping():
            today = date.today()
            yield Diagnosis(
                "warning" if shutdown.is_near(today) else "note", shutdown.notice(today)
            )
        started = time.monotonic()
        reply = await model.complete([("user", _GREETING)])
    finally:
        await model.close()
    where = f"{endpoint.model} at {urlsplit(endpoint.base_url).netloc.rpartition('@')[2]}"
    if reply.text.strip():
        yield Diagnosis("ok", f"{where} answered in {time.monotonic() - started:.1f} s.")
    else:
        advice = "Raise model.output_tokens" if reply.cut_off else "Check that it is a chat model"
        yield Diagnosis("warning", f"{where} sent an empty reply. {advice}.")


async def check_embeddings(settings: Settings) -> Diagnoses:
    match settings.embeddings:
        case "none":
            yield Diagnosis(
                "note", "Switched off, so tables and documents are found by words alone."
            )
        case "local":
            yield await asyncio.to_thread(_local, settings.home / "models")
        case remote:
            yield await _remote(remote, settings.limits.model_seconds)


def _local(folder: Path) -> Diagnosis:
    from huggingface_hub import try_to_load_from_cache

    name = LocalEmbedder(folder).name
    if isinstance(try_to_load_from_cache(name, "onnx/model.onnx", folder), str):
        return Diagnosis("ok", f"The local model {name} is downloaded.")
    return Diagnosis(
        "note",
        f"The local model {name} is not downloaded yet. Its first use needs huggingface.co; on a "
        "machine that cannot reach it, set EMBEDDING_MODEL to one on your endpoint, or to none.",
    )


async def _remote(own: RemoteEmbeddings, seconds: float) -> Diagnosis:
    from core.models.openai_client import RemoteEmbedder

    embedder = await asyncio.to_thread(
        RemoteEmbedder, own.endpoint, own.model, own.dimensions, seconds
    )
    try:
        [vector] = await embedder.embed([_GREETING])
    finally:
        await embedder.close()
    gives = f"{own.model} gives vectors of {len(vector):,} dimensions"
    if own.dimensions in (None, len(vector)):
        return Diagnosis("ok", f"{gives}.")
    return Diagnosis("warning", f"{gives}, whatever EMBEDDING_DIMENSIONS says. Unset that.")
