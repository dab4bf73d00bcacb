"""What an Ollama server tells of a model. Its OpenAI-compatible API tells none of this."""

import re
from dataclasses import dataclass

import httpx2

_SECONDS = 3
# Ollama's own default on a machine with less than 24 GiB of video memory.
_DEFAULT_CONTEXT = 4096


@dataclass(frozen=True)
class OllamaModel:
    """One model on an Ollama server."""

    has_tools: bool = True
    context_tokens: int = _DEFAULT_CONTEXT
    is_loaded: bool = False
    """Until it is, the server's own setting of the context cannot be read."""


async def describe_model(http: httpx2.AsyncClient, base_url: str, model: str) -> OllamaModel | None:
    """None if the server is no Ollama. Raises `httpx2.HTTPError` if it does not answer."""
    api = base_url.rstrip("/").removesuffix("/v1") + "/api"
    try:
        version = (await http.get(f"{api}/version", timeout=_SECONDS)).json()["version"]
        running = (await http.get(f"{api}/ps", timeout=_SECONDS)).json()["models"]
        shown = (await http.post(f"{api}/show", json={"model": model}, timeout=_SECONDS)).json()
        loaded = [each for each in running if each["name"] in (model, f"{model}:latest")]
        setting = re.search(r"^num_ctx\s+(\d+)", shown.get("parameters", ""), re.MULTILINE)
        sizes = [*(each.get("context_length") for each in loaded), setting and int(setting[1])]
        has_tools = "tools" in shown.get("capabilities", ["tools"])
    except (AttributeError, LookupError, TypeError, ValueError):
        return None
    tokens = next(filter(None, sizes), _DEFAULT_CONTEXT)
    return OllamaModel(has_tools, tokens, is_loaded=bool(loaded)) if version else None
