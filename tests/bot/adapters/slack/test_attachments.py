import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.adapters.slack.files import may_get_token
from core.types.errors import BadInput
from tests.support.slack_fake import SIGN_IN_PAGE


@pytest.fixture
def fetch(slack, adapter, translate):
    async def fetch(file, most_bytes=1_000):
        request = await translate(slack.mention("/ingest", files=[file]))
        [attachment] = request.attachments
        return attachment.name, await adapter.sender(request).download(attachment, most_bytes)

    return fetch


def page(text):
    return lambda: web.Response(text=text, content_type="text/html")


def redirect(url):
    return lambda: web.Response(status=302, headers={"Location": url})


async def test_a_file_is_fetched_however_slack_describes_and_serves_it(slack, fetch):
    file = slack.attach("notes.md", b"Notes")
    stub = {"id": file["id"], "file_access": "check_file_info"}
    moved = slack.attach("notes.md", b"Notes", served=redirect(f"/files/{file['id']}"))
    html = slack.attach("a.html", b"<p>Hi", served=page("<p>Hi"))

    assert [await fetch(each, 5) for each in (file, stub, moved)] == [("notes.md", b"Notes")] * 3
    assert await fetch(html) == ("a.html", b"<p>Hi")


async def test_a_file_that_cannot_be_fetched_is_named_with_the_cause(slack, fetch):
    causes = [
        (slack.attach("a.pdf", b"x" * 1_001, size=10), "larger than the limit of 1,000 bytes"),
        (slack.attach("a.pdf", b"%PDF", served=page(SIGN_IN_PAGE)), "files:read"),
        (slack.attach("a.html", b"<p>", served=page(SIGN_IN_PAGE)), "files:read"),
        (slack.attach("a.pdf", b"%PDF", served=redirect("")), "files:read"),
        (slack.attach("a.pdf", b"%PDF", served=lambda: web.Response(status=404)), "deleted"),
        (slack.attach("a.pdf", b"%PDF", served=lambda: web.Response(status=503)), "503"),
        (slack.attach("a.pdf", b"%PDF", is_external=True), "outside Slack"),
        ({"id": "FGONE", "name": "a.pdf", "mode": "tombstone"}, "deleted or hidden"),
        ({"id": "FGONE", "name": "a.pdf", "file_access": "check_file_info"}, "deleted"),
    ]
    for file, cause in causes:
        with pytest.raises(BadInput, match=f"{file['name']}: .*{cause}"):
            await fetch(file)


async def test_no_other_server_is_called(slack, fetch):
    calls = []

    async def record(request):
        calls.append(request)
        return web.Response(text="Notes")

    app = web.Application()
    app.router.add_get("/notes.md", record)
    async with TestServer(app) as other:
        url = str(other.make_url("/notes.md"))
        for fields in ({"url_private_download": url}, {"served": redirect(url)}):
            with pytest.raises(BadInput, match=r"notes\.md"):
                await fetch(slack.attach("notes.md", b"Notes", **fields))
    assert calls == []


def test_the_token_is_for_slacks_file_host_alone():
    default = "https://slack.com/api/"
    assert may_get_token("https://files.slack.com/files-pri/T1-F1/a.pdf", default)
    for url in (
        "http://files.slack.com/a",
        "https://files.slack.com.other.test/a",
        "https://files.slack.com@other.test/a",
        "https://files.slack.com:8443/a",
        "https://other.test/https://files.slack.com/",
        "https://slack.com/api/files.delete",
    ):
        assert not may_get_token(url, default)
