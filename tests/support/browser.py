"""The chat page in real Chromium. A module that uses it runs on one event loop."""

import csv
import io
import shutil
from contextlib import AsyncExitStack

import pytest_asyncio
from playwright.async_api import async_playwright, expect

from tests.support.http_api import served
from tests.support.servers import _missing

expect.set_options(timeout=12_000)

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    if (path := shutil.which("chromium")) is None:
        _missing("needs chromium on PATH")
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest_asyncio.fixture(loop_scope="module")
async def visit(browser, make_settings, shop_url):
    """Opens the page on a phone, with its server as `page.api`.

    A script's error, a breach of its policy or a request elsewhere fails.
    """
    faults = []
    async with AsyncExitStack() as stack:

        async def visit(toml="", *, clock=None, apart=False, **variables):
            source = {} if "[sources" in toml else {"DATABASE_URL": shop_url}
            settings = make_settings(toml, **source, **variables)
            api = await stack.enter_async_context(served(settings, apart=apart, clock=clock))
            page = await browser.new_page(viewport={"width": 390, "height": 700})
            stack.push_async_callback(page.close)
            own = (api.url, "data:", "blob:")
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
            page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
            response = await page.goto(api.url)
            assert "default-src 'none'" in response.headers["content-security-policy"]
            page.api = api
            return page

        yield visit
    assert faults == []


async def send(page, text):
    await page.get_by_label("Your question").fill(text)
    await page.keyboard.press("Enter")
    return page.locator("article").last


async def say(page, text):
    """Waits for the answer."""
    turn = await send(page, text)
    await expect(turn.locator(".progress")).to_be_hidden()
    return turn


async def press(within, name):
    await within.get_by_role("button", name=name).click()


async def attach(page, name, data):
    file = {"name": name, "mimeType": "text/plain", "buffer": data}
    await page.locator("#picker").set_input_files(file)


async def downloaded(page, within, name="Download CSV"):
    async with page.expect_download() as download:
        await press(within, name)
    return (await (await download.value).path()).read_bytes()


def csv_rows(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"))))
