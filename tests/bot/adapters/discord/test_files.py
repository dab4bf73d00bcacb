from dataclasses import replace
from types import SimpleNamespace

import pytest

from bot.adapters.discord.api import attachments_of
from core.types.errors import BadInput
from core.types.reply import Chart, File, Reply, Series, Text
from tests.support.discord_server import ScriptedQueue, discord_server

MEMO = ("memo.md", b"Refunds take five days.")


async def test_a_file_on_a_mention_or_a_command_is_fetched_without_the_token():
    queue = ScriptedQueue()
    async with discord_server(queue) as server, server.cdn() as headers:
        await server.alice.send(server.channel, server.mention, attachments=[MEMO])
        await server.alice.slash(server.channel, "ingest", file=MEMO)
        assert [thread.name for thread in server.channel.threads] == ["memo.md", "/ingest memo.md"]
        for request in queue.requests:
            [attachment] = request.attachments
            assert (attachment.name, await queue.sender.download(attachment, len(MEMO[1]))) == MEMO
    assert ["Authorization" in each for each in headers] == [False, False]


@pytest.mark.parametrize(
    ("size", "path", "cause", "fetches"),
    [
        (23, "/attachments/", "memo.md is too large: the limit is 10 bytes", 0),
        (1, "/attachments/", "memo.md is too large", 1),
        (1, "/attachments/old/", "The link to memo.md has expired", 1),
        (1, "/attachments/moved/", r"could not fetch memo.md from Discord \(HTTP 302\)", 1),
        (1, "/other/", "memo.md is not stored on Discord", 0),
    ],
)
async def test_a_file_that_cannot_be_had_is_named_with_the_cause(size, path, cause, fetches):
    queue = ScriptedQueue()
    async with discord_server(queue) as server, server.cdn() as headers:
        await server.alice.send(server.channel, server.mention, attachments=[MEMO])
        [memo] = queue.requests[0].attachments
        changed = replace(memo, size=size, location=memo.location.replace("/attachments/", path))
        with pytest.raises(BadInput, match=cause):
            await queue.sender.download(changed, 10)
    assert len(headers) == fetches


@pytest.mark.parametrize(
    ("filename", "title"), [("3f2a.pdf", "Отчёт"), (".pdf", "Отчёт"), ("3f2a.pdf", "Отчёт.pdf")]
)
def test_a_name_keeps_the_letters_that_discord_strips(filename, title):
    [file] = attachments_of([SimpleNamespace(filename=filename, title=title, size=1, url="")])
    assert file.name == "Отчёт.pdf"


async def test_a_chart_and_a_report_are_attached_to_the_answers_own_message(monkeypatch):
    chart = Chart("Sales", "bar", "city", "total", ("Oslo", "Lima"), (Series("total", (3, -1)),))
    report = File("sales", "Sales", (Text("Oslo leads."),))
    # Drawing has its own tests, and takes seconds to load.
    monkeypatch.setattr(
        "bot.adapters.discord.render.pages.to_png", lambda part: part.title.encode()
    )
    async with discord_server(ScriptedQueue(Reply((Text("Here."), chart, report)))) as server:
        await server.alice.send(server.channel, f"{server.mention} Report?")
        [answer] = server.posts(server.thread)
        picture, markdown, html = answer.attachments
        assert (picture.filename, picture.description) == ("chart.png", chart.description)
        assert await picture.read() == b"Sales"
        assert (markdown.filename, html.filename) == ("sales.md", "sales.html")
        assert b"Oslo leads." in await markdown.read()
