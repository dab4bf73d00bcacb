"""The chat page in real Chromium."""

import csv
import io
import shutil
from contextlib import AsyncExitStack

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from tests.support.harness import change
from tests.support.http_api import TOKEN, served
from tests.support.model_fake import Held, sql
from tests.support.servers import _missing

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=60_000)

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
HOSTILE = [
    "<img src=x onerror=document.title=1>",
    "</td></table><script>document.title=1</script>",
    "[link](javascript:document.title=1) &amp; **bold**",
    "=1+1",
    "x" * 500,
]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    if (path := shutil.which("chromium")) is None:
        _missing("needs chromium on PATH")
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest_asyncio.fixture(loop_scope="module")
async def visit(browser, make_settings, shop_url):
    """Opens the page. A script's error, a breach of its policy or a request elsewhere fails."""
    faults = []
    async with AsyncExitStack() as stack:

        async def visit(toml="", **variables):
            settings = make_settings(toml, DATABASE_URL=shop_url, **variables)
            api = await stack.enter_async_context(served(settings))
            page = await browser.new_page(viewport={"width": 360, "height": 700})
            stack.push_async_callback(page.close)
            own = (api.url, "data:", "blob:")
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
            page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
            response = await page.goto(api.url)
            assert "default-src 'none'" in response.headers["content-security-policy"]
            return page

        yield visit
    assert faults == []


async def say(page, text):
    await page.get_by_label("Your question").fill(text)
    await page.keyboard.press("Enter")
    return page.locator("article").last


async def test_a_conversation_shows_progress_rows_a_chart_and_its_steps(visit, model):
    query = Held(sql("SELECT country, COUNT(*) AS customers FROM customer GROUP BY country"))
    sentence = Held("Canada has the most.")
    model.says("ASK: By what? | By country | By city", query, sentence)
    page = await visit(model=model)
    await expect(page.locator("#introduction")).to_contain_text("about your data (shop)")

    turn = await say(page, "Count the customers as a chart")
    await page.get_by_role("button", name="By country").click()
    await expect(turn.locator(".progress")).to_have_text("Writing the query")
    query.release.set()
    await expect(turn.locator("td")).to_have_text(["Canada", "2", "France", "1"])
    await expect(turn.locator(".progress")).to_have_text("Summing up")
    sentence.release.set()
    await expect(turn).to_contain_text(sentence.text)
    await turn.get_by_text("Steps").click()
    await expect(turn.locator(".steps li").first).to_contain_text("orchestrator")

    await say(page, "as a chart")
    await expect(turn.locator("img")).to_have_js_property("naturalWidth", 1080)
    await page.reload()
    await expect(page.locator("article")).to_have_count(3)
    await page.get_by_role("button", name="New conversation").click()
    await say(page, "as a chart")
    await expect(page.locator("article")).to_contain_text(["There is no answer here to draw"])


async def test_hostile_text_stays_text_on_the_page_and_in_the_csv(visit, shop_url):
    values = ", ".join(f"('{text}')" for text in [*HOSTILE, "a\u202eb"])
    change(shop_url, f'CREATE TABLE note ("<b>" TEXT); INSERT INTO note VALUES {values};')
    page = await visit()
    turn = await say(page, "/query SELECT * FROM note -- <i>x</i>")

    await expect(turn.locator("th, td")).to_have_text(["<b>", *HOSTILE, "a\\u202eb"])
    await expect(turn.locator(".asked")).to_contain_text("<i>x</i>")
    await expect(turn.locator("img, script, a, i, td *, th *")).to_have_count(0)
    assert await page.title() == "threadquery"
    assert await page.locator("main").evaluate("main => main.scrollWidth") <= 360

    async with page.expect_download() as download:
        await turn.get_by_role("button", name="Download CSV").click()
    saved = (await (await download.value).path()).read_bytes()
    assert saved.startswith(b"\xef\xbb\xbf")
    cells = [cell for [cell] in csv.reader(io.StringIO(saved.decode("utf-8-sig")))]
    assert cells == ["<b>", *HOSTILE[:3], "'=1+1", HOSTILE[4], "a\u202eb"]


async def test_the_token_is_asked_for_and_files_are_sent(visit, ingested):
    page = await visit("[knowledge]\nfile_bytes = 300", THREADQUERY_API_TOKEN=TOKEN)
    for token in ("wröng ✓", TOKEN):
        await page.locator("#token").fill(token)
        await page.keyboard.press("Enter")
        if token != TOKEN:
            await expect(page.get_by_text("That is not the token.")).to_be_visible()
    await expect(page.locator("#introduction")).to_contain_text("(shop)")

    files = {"<u>.pdf": bytes(range(256)), "empty.txt": b"", "large.txt": b"x" * 45}
    for name, data in files.items():
        file = {"name": name, "mimeType": "text/plain", "buffer": data}
        await page.locator("#picker").set_input_files(file)
    await expect(page.locator("#complaint")).to_contain_text("301 bytes")

    await page.context.set_offline(True)
    turn = await say(page, "/ingest")
    await expect(turn).to_contain_text("cannot be reached")
    await page.context.set_offline(False)
    await page.get_by_role("button", name="Send").click()
    await expect(turn).to_contain_text("Read <u>.pdf, empty.txt")
    assert ingested == {"<u>.pdf": bytes(range(256)), "empty.txt": b""}
