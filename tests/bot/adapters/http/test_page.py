"""The chat page in real Chromium."""

import pytest
from playwright.async_api import expect

from bot.render.charts.canvas import SMALL, WIDTH
from bot.scheduler import Scheduler
from core.context.documents import space_of
from tests.support.browser import attach, browser, csv_rows, downloaded, press, say, send, visit
from tests.support.harness import change
from tests.support.http_api import TOKEN
from tests.support.model_fake import Held, sql

__all__ = ["browser", "visit"]
pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]

HOSTILE = [
    "<img src=x onerror=document.title=1>",
    "</td></table><script>document.title=1</script>",
    "[link](javascript:document.title=1) &amp; **bold**",
    "=1+1",
    "x" * 500,
]
BY_COUNTRY = "SELECT country, COUNT(*) AS customers FROM customer GROUP BY country"


def numbers(count):
    return f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})"


async def from_menu(page, role, name):
    await press(page, "Conversations")
    await page.get_by_role(role, name=name).click()


async def test_an_answer_under_way_in_another_process_is_picked_up_after_a_reload(visit, model):
    query, sentence = Held(sql(BY_COUNTRY)), Held("Canada has the most.")
    model.says("ASK: By what? | By country | By city", query, sentence)
    page = await visit(model=model, apart=True)
    await expect(page.locator("#introduction")).to_contain_text("about your data (shop)")

    turn = await say(page, "Count the customers")
    await press(page, "By country")
    await expect(page.locator("article")).to_have_count(2)
    await expect(turn.locator(".progress")).to_have_text("Writing the query")
    await page.reload()
    await expect(turn.locator(".asked")).to_have_text("Count the customers (By country)")
    await expect(turn.locator(".progress")).to_have_text("Writing the query")

    await press(page, "Files and schedules")
    await press(page, "Delete conversation")
    await press(page.locator("#confirm"), "Delete")
    await expect(page.locator("#holdings")).to_contain_text("An answer is under way")
    await press(page, "Close")

    query.release.set()
    await expect(turn.locator("td")).to_have_text(["Canada", "2", "France", "1"])
    await expect(turn.locator(".progress")).to_have_text("Summing up")
    sentence.release.set()
    await expect(turn).to_contain_text(sentence.text)


async def test_conversations_are_listed_and_outlast_a_long_answer(visit):
    page = await visit()
    await say(page, "/query SELECT 7")
    turn = await say(page, f"/query {numbers(60_000)} SELECT i, 'row ' || i AS name FROM n")

    await from_menu(page, "button", "New conversation")
    await say(page, "as a chart")
    await expect(page.locator("article")).to_contain_text(["There is no answer here to draw"])
    await page.reload()
    await from_menu(page, "link", "SELECT 7")

    await expect(page.locator("article")).to_contain_text(["7", "Showing 200 of 60,000 rows"])
    assert csv_rows(await downloaded(page, turn))[-1] == ["60000", "row 60000"]


async def test_the_buttons_work_and_the_local_user_is_an_admin(visit, model):
    model.says(sql("SELECT name, id * 2 AS points, city, country FROM customer"), "Three.")
    page = await visit(model=model)
    await say(page, "List the customers")
    first, last = page.locator("article").first, page.locator("article").last
    aside = first.locator(".aside")

    await press(first, "Steps")
    await expect(aside).to_contain_text("send to the analyst")
    await press(first, "Steps")
    await expect(aside).to_be_hidden()
    await press(first, "👍")
    await expect(aside).to_contain_text("Thanks.")
    await press(first, "👎")
    await page.get_by_label("The right query").fill("Leave out <b>France</b>")
    await page.keyboard.press("Enter")
    await expect(aside).to_contain_text("It waits for an admin")
    [correction] = await page.api.app.services.corrections.waiting()
    assert (correction.note, correction.by) == ("Leave out <b>France</b>", "page:user")

    await press(first, "Chart")
    await expect(last.get_by_alt_text("A bar chart of points by")).to_be_visible()
    await press(first, "Verify")
    await expect(last).to_contain_text("“List the customers” is now verified")

    await press(first, "Delete")
    await press(page.locator("#confirm"), "Delete")
    await expect(first.locator(".parts").first).to_have_text("Deleted.")
    await page.reload()
    await expect(page.locator(".asked")).to_contain_text(["List the", "Chart", "/verify"])
    await expect(first.locator("table")).to_have_count(0)


async def test_why_draws_its_waterfall(visit, shop_url):
    change(
        shop_url,
        f"""CREATE TABLE sale (day DATE, region TEXT, amount INTEGER);
        INSERT INTO sale {numbers(181)} SELECT date('2025-12-31', i || ' days'), country,
            IIF(i > 151 AND country = 'France', 1, 100) FROM n, customer;""",
    )
    page = await visit()
    series = "SELECT strftime('%Y-%m', day) AS month, SUM(amount) AS sales FROM sale GROUP BY 1"
    turn = await say(page, f"/query {series}")
    await press(turn, "Why?")
    await expect(turn.get_by_alt_text("A waterfall chart from May 2026")).to_be_visible()
    await expect(turn).to_contain_text("France")
    await expect(turn.locator(".asked")).to_be_in_viewport(ratio=1)


async def test_posts_alerts_and_failures_arrive_in_their_conversation(visit, clock, shop_url):
    page = await visit(clock=clock)
    scheduler = Scheduler(page.api.app, {})

    async def at(moment):
        clock.set(moment)
        await scheduler.tick()
        await scheduler.drain()

    turn = await say(page, "/query SELECT name FROM customer")
    await press(turn, "Schedule")
    await page.get_by_label("When should I post").fill("daily at 9:00")
    await page.keyboard.press("Enter")
    await expect(turn).to_contain_text("I will post")
    await expect(turn).not_to_contain_text("only record")
    await say(page, "/watch daily at 10:00 SELECT COUNT(*) FROM payment above 2")

    await at("2026-12-26 09:00")
    await expect(turn.locator(".posted")).to_be_visible()
    await expect(turn.locator("td")).to_have_text(["Alder", "Birch", "Cedar"])

    await from_menu(page, "button", "New conversation")
    await at("2026-12-26 10:00")
    change(shop_url, "ALTER TABLE customer RENAME name TO title")
    await at("2026-12-27 09:00")
    await page.reload()
    await expect(page).to_have_title("● threadquery")
    await from_menu(page, "link", "New post")
    posts = page.locator("article:has(.posted)")
    await expect(posts).to_contain_text(["Alder", "Alert", "To stop it: /schedule pause"])
    await expect(page).to_have_title("threadquery")


async def test_files_are_asked_about_listed_removed_and_go_with_their_conversation(
    visit, tmp_path, knowledge_folder
):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/graph").symlink_to(knowledge_folder)
    sheet = b"region,amount\n" + b"North,5\n" * 100
    page = await visit(f"[knowledge]\nfile_bytes = 300\ntable_bytes = {len(sheet)}")
    services, space = page.api.app.services, space_of(f"http:{page.url.partition('#')[2]}")
    await expect(page.locator("#introduction")).to_contain_text("(shop)")
    await attach(page, "long.csv", sheet + b"\n")
    await expect(page.locator("#complaint")).to_contain_text("knowledge.table_bytes")
    await attach(page, '"q3" <i>.csv', sheet)
    await say(page, "")

    await attach(page, "policy.txt", b"Refunds are paid within 14 days of a return.")
    await attach(page, "old.txt", b"The canteen closes at three.")
    await attach(page, "targets.csv", b"region,target\nNorth,5\n")
    turn = await say(page, "When does the canteen close?")
    await expect(turn.locator("blockquote").first).to_contain_text("at three")
    await say(page, "When are refunds paid?")
    await expect(turn.locator("blockquote").first).to_contain_text("within 14 days")
    await say(page, "/watch daily at 9:00 SELECT COUNT(*) FROM payment above 2")

    await press(page, "Files and schedules")
    held = page.locator("#holdings li")
    await expect(held).to_contain_text(["policy.txt", "old.txt", '"q3" <i>.csv', "is above 2"])
    await press(page, "Remove old.txt")
    await press(page.locator("#confirm"), "Remove")
    await expect(held).to_contain_text(["policy.txt", "(100 rows)", "is above 2"])
    await expect(held).to_have_count(4)

    await press(page, "Delete conversation")
    await press(page.locator("#confirm"), "Delete")
    await expect(page.locator("#welcome")).to_be_visible()
    await expect(page.locator("#conversations li")).to_have_count(0)
    assert await services.knowledge.documents.documents(space) == []
    assert await services.files.library.uploads.of(space) == []
    assert await services.schedules.entries() == {}


async def test_on_a_phone_nothing_is_cut_off_unsaid_or_too_small(visit):
    page = await visit()
    turn = await say(page, "/query SELECT * FROM customer")
    await expect(more := turn.locator(".sideways .after")).to_be_visible()
    await expect(more).to_contain_text("more columns →")
    await turn.locator(".scroller").evaluate("rows => rows.scrollTo(9999, 0)")
    await expect(more).to_be_hidden()
    await expect(turn.locator(".sideways")).to_contain_text("←")

    await say(page, f"/query {BY_COUNTRY}")
    await say(page, "as a pie chart")
    picture = turn.get_by_alt_text("A pie chart of customers by country")
    assert (await picture.bounding_box())["width"] / WIDTH * SMALL >= 12
    boxes = [await each.bounding_box() for each in await page.locator("button:visible").all()]
    assert min(min(box["width"], box["height"]) for box in boxes) >= 44
    assert await page.locator("main").evaluate("main => main.scrollWidth") == 390

    await page.set_viewport_size({"width": 1280, "height": 800})
    await page.emulate_media(color_scheme="dark")
    await expect(page.locator(".sideways:visible")).to_have_count(0)
    await expect(page.locator("#conversations")).to_be_visible()
    await expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 29)")


async def test_a_report_has_all_its_rows_in_the_csv_and_follows_dark_mode(
    visit, tmp_path, shop_url
):
    (tmp_path / "shop.yaml").write_text(
        f"verified:\n  - questions: [list the invoices]\n"
        f"    query: {numbers(40)} SELECT 'no. ' || i AS invoice FROM n\n"
    )
    page = await visit(f'[sources.shop]\nurl = "{shop_url}"\ncontext = "shop.yaml"')
    turn = await say(page, "/report invoices")
    await expect(turn.locator(".rows")).to_contain_text("of 40 rows")
    assert len(csv_rows(await downloaded(page, turn))) == 41

    html = await downloaded(page, turn, "Download report-invoices.html")
    report = await page.context.browser.new_page(color_scheme="dark")
    await report.set_content(html.decode())
    await expect(report.locator("body")).to_have_css("background-color", "rgb(20, 24, 29)")
    await report.emulate_media(color_scheme="light")
    await expect(report.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    await report.close()


async def test_hostile_text_stays_text_on_the_page_and_in_the_csv(visit, shop_url):
    values = ", ".join(f"('{text}')" for text in [*HOSTILE, "a\u202eb"])
    change(shop_url, f'CREATE TABLE note ("<b>" TEXT); INSERT INTO note VALUES {values};')
    page = await visit()
    turn = await say(page, "/query SELECT * FROM note -- <i>x</i>")
    await page.reload()

    await expect(turn.locator("th, td")).to_have_text(["<b>", *HOSTILE, "a\\u202eb"])
    await expect(turn.locator(".asked")).to_contain_text("<i>x</i>")
    await expect(page.locator("#conversations")).to_contain_text("<i>x</i>")
    await expect(turn.locator("img, script, a, i, td *, th *")).to_have_count(0)
    assert await page.title() == "threadquery"
    assert await page.locator("main").evaluate("main => main.scrollWidth") <= 390

    saved = await downloaded(page, turn)
    assert saved.startswith(b"\xef\xbb\xbf")
    cells = [cell for [cell] in csv_rows(saved)]
    assert cells == ["<b>", *HOSTILE[:3], "'=1+1", HOSTILE[4], "a\u202eb"]


async def test_the_token_is_asked_for_and_files_are_sent(visit, ingested):
    limits = "[knowledge]\nfile_bytes = 300\ntable_bytes = 600"
    page = await visit(limits, THREADQUERY_API_TOKEN=TOKEN)
    for token in ("wröng ✓", TOKEN):
        await page.locator("#token").fill(token)
        await page.keyboard.press("Enter")
        if token != TOKEN:
            await expect(page.get_by_text("That is not the token.")).to_be_visible()
    await expect(page.locator("#introduction")).to_contain_text("(shop)")

    await attach(page, "<u>.pdf", bytes(range(256)))
    await attach(page, "empty.txt", b"")
    refused = {"a.txt": "limit is 300", "a.csv": "one message takes 600"}
    for name, said in refused.items():
        await attach(page, name, b"x" * 400)
        await expect(page.locator("#complaint")).to_contain_text(said)

    await page.context.set_offline(True)
    turn = await send(page, "/ingest")
    await expect(turn).to_contain_text("cannot be reached")
    await page.context.set_offline(False)
    await press(page, "Send")
    await expect(turn).to_contain_text("Read <u>.pdf, empty.txt")
    assert ingested == {"<u>.pdf": bytes(range(256)), "empty.txt": b""}
