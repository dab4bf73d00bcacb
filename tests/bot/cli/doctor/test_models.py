"""What the doctor says of the model and the embeddings."""

import socket
from datetime import date, timedelta

import pytest

from core.models.embeddings import LocalEmbedder
from tests.support.model_fake import Raw, completion

KEY = "sk-not-a-real-key"


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ("OK", "ok gpt-6-luna at 127.0.0.1"),
        (Raw(401), "failed The endpoint rejects the API key"),
        (Raw(404), "failed The endpoint has no model gpt-6-luna for this account"),
        (Raw(400, {"error": {"message": f"Bad {KEY}."}}), "rejected the request: Bad ***."),
        (Raw(200, "<html>"), "failed The model's endpoint sent no chat completion"),
        (completion("", "length"), "sent an empty reply. Raise model.output_tokens."),
    ],
)
async def test_the_model_is_asked(doctor, model, reply, said):
    model.says(reply)
    [line] = (await doctor(model=model, OPENAI_API_KEY=KEY)).under("Model")
    assert said in line


@pytest.mark.parametrize(("days", "level"), [(16, "warning"), (400, "note")])
async def test_a_shutdown_date_is_reported(doctor, model, days, level):
    day = date.today() + timedelta(days)
    model.listing = Raw(200, {"data": [{"id": "new"}, {"id": "old", "shutdown_date": str(day)}]})
    model.says("OK", "OK")
    lines = (await doctor(model=model, OPENAI_MODEL="old")).under("Model")
    assert lines[0].startswith(f"{level} old shuts down on {day}.")
    assert len((await doctor(model=model, OPENAI_MODEL="new")).under("Model")) == 1


@pytest.mark.parametrize(("chat", "level"), [(400, "ok"), (401, "failed")])
async def test_a_key_that_may_not_list_models(doctor, model, chat, level):
    model.listing = Raw(401)
    model.says(Raw(chat), "OK")
    assert (await doctor(model=model)).under("Model")[0].startswith(level)


async def test_an_ollama_that_is_down(doctor, dead_port):
    report = await doctor(OLLAMA_LLM_MODEL="m", OLLAMA_BASE_URL=f"http://127.0.0.1:{dead_port}")
    assert report.status == 1
    assert "check OLLAMA_BASE_URL" in report.under("Model")[0]


async def test_a_server_that_never_answers(doctor, monkeypatch):
    monkeypatch.setattr("core.models.openai_client._PING_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        report = await doctor(OPENAI_BASE_URL=f"http://127.0.0.1:{silent.getsockname()[1]}")
    assert "did not answer within 0.05 s. Check OPENAI_BASE_URL" in report.under("Model")[0]


@pytest.mark.parametrize(("dimensions", "level"), [("", "ok"), ("3", "ok"), ("256", "warning")])
async def test_embeddings_on_the_endpoint(doctor, model, dimensions, level):
    # One reply serves both checks, since either may call first.
    both = completion("OK").body | {"data": [{"index": 0, "embedding": [1.0, 0.0, 0.0]}]}
    model.says(Raw(200, both), Raw(200, both))
    report = await doctor(model=model, EMBEDDING_MODEL="e", EMBEDDING_DIMENSIONS=dimensions)
    assert report.under("Embeddings")[0].startswith(f"{level} e gives vectors of 3 dimensions")


async def test_the_local_model_is_looked_for_and_not_downloaded(doctor, tmp_path):
    folder = tmp_path / "home/models"
    assert "is not downloaded yet" in (await doctor(EMBEDDING_MODEL="")).under("Embeddings")[0]
    assert not folder.exists()

    cache = folder / f"models--{LocalEmbedder(folder).name.replace('/', '--')}"
    for name in ("refs/main", "snapshots/abc/onnx/model.onnx"):
        (cache / name).parent.mkdir(parents=True)
        (cache / name).write_text("abc")
    assert (await doctor(EMBEDDING_MODEL="")).under("Embeddings")[0].startswith("ok")
