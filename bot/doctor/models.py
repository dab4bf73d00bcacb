"""The chat model and the embeddings."""

import asyncio
import time
from datetime import date
from importlib import import_module
from pathlib import Path
from urllib.parse import urlsplit

from bot.doctor.findings import Finding, Findings
from bot.settings import RemoteEmbeddings, Settings
from core.models.chat import NO_MODEL
from core.models.embeddings_local import LocalEmbedder

_GREETING = "Reply with the word OK."


def load_clients() -> None:
    """The import holds up the event loop, which would make another check time out."""
    import_module("core.models.openai_chat")


async def check_model(settings: Settings) -> Findings:
    """A list of models is no proof of a name, of credit or of the options, so it is also asked."""
    endpoint = settings.endpoint
    if endpoint is None:
        yield Finding("warning", NO_MODEL)
        return
    from core.models.openai_chat import OpenAIChat

    seconds = settings.limits.model_seconds
    model = await asyncio.to_thread(OpenAIChat, endpoint, settings.model, seconds)
    try:
        if shutdown := await model.ping():
            today = date.today()
            yield Finding("warning" if shutdown.is_near(today) else "note", shutdown.notice(today))
        started = time.monotonic()
        reply = await model.complete([("user", _GREETING)])
    finally:
        await model.close()
    where = f"{endpoint.model} at {urlsplit(endpoint.base_url).netloc.rpartition('@')[2]}"
    if reply.text.strip():
        yield Finding("ok", f"{where} answered in {time.monotonic() - started:.1f} s.")
    else:
        advice = "Raise model.output_tokens" if reply.cut_off else "Check that it is a chat model"
        yield Finding("warning", f"{where} sent an empty reply. {advice}.")


async def check_embeddings(settings: Settings) -> Findings:
    match settings.embeddings:
        case "none":
            yield Finding("note", "Switched off, so tables and documents are found by words alone.")
        case "local":
            yield await asyncio.to_thread(_local, settings.home / "models")
        case remote:
            yield await _remote(remote, settings.limits.model_seconds)


def _local(folder: Path) -> Finding:
    from huggingface_hub import try_to_load_from_cache

    name = LocalEmbedder(folder).name
    if isinstance(try_to_load_from_cache(name, "onnx/model.onnx", folder), str):
        return Finding("ok", f"The local model {name} is downloaded.")
    return Finding(
        "note",
        f"The local model {name} is not downloaded yet. Its first use needs huggingface.co; on a "
        "machine that cannot reach it, set EMBEDDING_MODEL to one on your endpoint, or to none.",
    )


async def _remote(own: RemoteEmbeddings, seconds: float) -> Finding:
    from core.models.embeddings_remote import RemoteEmbedder

    embedder = await asyncio.to_thread(
        RemoteEmbedder, own.endpoint, own.model, own.dimensions, seconds
    )
    try:
        [vector] = await embedder.embed([_GREETING])
    finally:
        await embedder.close()
    gives = f"{own.model} gives vectors of {len(vector):,} dimensions"
    if own.dimensions in (None, len(vector)):
        return Finding("ok", f"{gives}.")
    return Finding("warning", f"{gives}, whatever EMBEDDING_DIMENSIONS says. Unset that.")
