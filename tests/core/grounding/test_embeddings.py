import asyncio
import os
import socket

import pytest
import uvloop

from core.models.embeddings import LocalEmbedder, unit_rows
from core.models.openai_client import RemoteEmbedder
from core.types.errors import ModelError, SettingsError
from core.types.options import ModelEndpoint
from core.types.visibility import Visibility
from tests.support.harness import change, closed_after
from tests.support.model_fake import Held, Raw

ALL = Visibility()


class OneTopic:
    """Knows only that animals are pets."""

    name = "one-topic"

    def __init__(self):
        self.texts = []

    async def embed(self, texts):
        self.texts += texts
        about = [text.startswith("pet") or "animal" in text for text in texts]
        return unit_rows([[1, 0] if is_about else [0, 1] for is_about in about])


async def test_meaning_finds_a_table_and_no_value_is_embedded(grounder, clinic):
    embedder = OneTopic()
    found = await grounder(clinic, embedder=embedder).ground("how many animals", ALL)
    assert found.tables == {"pet": 'its name is close in meaning to "animals"'}
    assert not any(word in " ".join(embedder.texts) for word in ("anary", "canceled", "api"))


async def test_a_word_is_embedded_once_for_each_audience(grounder, clinic):
    embedder = OneTopic()
    made, no_pets = grounder(clinic, embedder=embedder), Visibility.hiding("pet")
    for question in ("how many animals", "list the animals"):
        assert "pet" in (await made.ground(question, ALL)).tables
    assert embedder.texts.count("animals") == 1

    assert "pet" not in (await made.ground("how many animals", no_pets)).tables
    assert embedder.texts.count("animals") == 2


async def test_a_known_word_is_held_against_the_schema_of_today(grounder, clinic):
    made = grounder(clinic, embedder=OneTopic())
    await made.ground("how many animals", ALL)
    change(clinic, "ALTER TABLE pet RENAME TO petrel")
    made.source.forget_schema()
    assert list((await made.ground("how many animals", ALL)).tables) == ["petrel"]


async def test_only_so_many_words_are_kept(grounder, clinic, monkeypatch):
    monkeypatch.setattr("core.grounding.table_embeddings._ASKED_KEPT", 4)
    embedder = OneTopic()
    made = grounder(clinic, embedder=embedder)
    for word in ("animals", "zebras", "yaks", "walruses", "animals"):
        await made.ground(f"how many {word}", ALL)
    assert embedder.texts.count("animals") == 2


async def test_table_vectors_are_kept_across_restarts(grounder, clinic):
    first, second = OneTopic(), OneTopic()
    await grounder(clinic, embedder=first).prepare()
    await grounder(clinic, embedder=second).prepare()
    assert ("pet" in first.texts, "pet" in second.texts) == (True, False)


@pytest.mark.integration
async def test_the_local_model_knows_a_synonym(grounder, clinic, request):
    async with closed_after(LocalEmbedder(request.config.cache.mkdir("models"))) as embedder:
        made = grounder(clinic, embedder=embedder)
        await made.prepare()
        found = await made.ground("how many vendors", ALL)
        if found.notices:
            stop = pytest.fail if os.environ.get("THREADQUERY_TEST_REQUIRE_ALL") else pytest.skip
            stop("needs the embedding model from huggingface.co")
        assert list(found.tables) == ["supplier"]

        cancelled = asyncio.create_task(embedder.embed(["one", "two", "three"]))
        await asyncio.sleep(0)
        cancelled.cancel()
        assert (await embedder.embed(["four"])).shape == (1, 384)


async def test_without_the_model_words_and_values_carry_on(grounder, clinic, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    async with closed_after(LocalEmbedder(tmp_path / "models")) as embedder:
        found = await grounder(clinic, embedder=embedder).ground("pets that are canaries", ALL)
    assert set(found.tables) == {"pet", "species"}
    assert "cannot be downloaded or loaded" in found.notices[0]


def test_a_stalled_download_does_not_keep_a_command_from_ending(shell, clinic):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hub = f"http://127.0.0.1:{silent.getsockname()[1]}"
        done = shell(
            "schema",
            "count pets",
            DATABASE_URL=clinic,
            EMBEDDING_MODEL="",
            HF_ENDPOINT=hub,
            own_process=True,
        )
    assert (done.returncode, done.stderr) == (0, "")
    assert 'its name matches "pets"' in done.stdout
    assert "still loading" in done.stdout


def remote(model, seconds=30):
    return RemoteEmbedder(ModelEndpoint(model="chat", base_url=model.url), "small", 2, seconds)


async def test_an_endpoint_is_sent_plain_text(model):
    model.says(Raw(200, {"data": [{"index": 0, "embedding": [0.0, 4.0]}]}))
    async with closed_after(remote(model)) as embedder:
        assert (await embedder.embed(["pets"])).tolist() == [[0, 1]]
    sent = model.requests[0]
    assert (sent["model"], sent["input"], sent["dimensions"]) == ("small", ["pets"], 2)


@pytest.mark.parametrize(
    ("reply", "seconds", "words"),
    [
        (Raw(404), 30, "refused"),
        (Raw(200, "<html>"), 30, "no vectors"),
        (Held(""), 0.1, "timed out"),
    ],
)
async def test_an_endpoints_failure_is_explained(model, reply, seconds, words):
    model.says(reply)
    async with closed_after(remote(model, seconds)) as embedder:
        with pytest.raises(ModelError, match=words):
            await embedder.embed(["pets"])


def test_settings_choose_the_embedder(make_settings, model):
    assert make_settings(EMBEDDING_MODEL="").embeddings == "local"
    assert make_settings(EMBEDDING_MODEL="None").embeddings == "none"
    named = make_settings(
        model=model, EMBEDDING_MODEL="small", EMBEDDING_DIMENSIONS="64"
    ).embeddings
    assert (named.endpoint.base_url, named.model, named.dimensions) == (model.url, "small", 64)
    with pytest.raises(SettingsError, match="also needs OPENAI_API_KEY"):
        make_settings(EMBEDDING_MODEL="small")


@pytest.mark.parametrize("new_loop", [asyncio.new_event_loop, uvloop.new_event_loop])
def test_a_model_process_that_died_is_started_again(tmp_path, monkeypatch, new_loop):
    worker = tmp_path / "worker.py"
    worker.write_text("""input(); print('["0000803f"]', flush=True)""")
    monkeypatch.setattr("core.models.embeddings._WORKER", worker.stem)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    async def embed_twice():
        async with closed_after(LocalEmbedder(tmp_path)) as embedder:
            first = await embedder.embed(["one"])
            await embedder._process.wait()
            return first.tolist(), (await embedder.embed(["two"])).tolist()

    with asyncio.Runner(loop_factory=new_loop) as runner:
        assert runner.run(embed_twice()) == ([[1.0]], [[1.0]])
