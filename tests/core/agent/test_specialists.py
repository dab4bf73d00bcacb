"""The knowledge specialists, from a message to its reply, on Neo4j and on the embedded graph."""

import asyncio
import re
import sqlite3
from contextlib import closing

import pytest

from bot.render.report_files import report_files
from core.documents.store import passages
from core.types.reply import File, Query
from tests.support.documents import SCAN, make_docx, make_pdf
from tests.support.harness import make_database, rows_of, text_of
from tests.support.knowledge import agents, origins, stored_counts
from tests.support.model_fake import Held, Raw, sql

ADMIN = 'admins = ["slack:U1"]\n'
HANDBOOK = """# Handbook
## Leave
Everyone gets 28 days of holiday a year.
## Travel
A rented vehicle must be returned with a full tank.
"""
CONTRACT = "Acme Corp. supplies Birch Foods with flour. The notice period is 90 days."
FACTS = "Acme Corp. [company] | supplies | Birch Foods [company]\nZeta Mills | owns | Acme"
PLACES = "subject,relation,object\n" + "".join(
    f"{town},located in,{country}\n{country},located in,Europe\n"
    + (f"{town},located in,Europe\n" if town != "Lyon" else "")
    for town, country in [
        ("Lyon", "France"),
        ("Porto", "Portugal"),
        ("Graz", "Austria"),
        ("Turin", "Italy"),
        ("Ghent", "Belgium"),
        ("Bergen", "Norway"),
    ]
)


async def test_each_format_is_cited_by_its_page_or_section(knowing):
    ask = await knowing()
    files = {
        "handbook.md": HANDBOOK,
        "lease.pdf": make_pdf(["The rent is due monthly.", "The deposit is 4,200 euros."]),
        "menu.docx": make_docx(["# Soups", "Our lentil soup is vegan."]),
        "faq.html": "<h1>Parking</h1><p>Bicycles go in the basement.</p>",
    }
    added = await ask.upload("", files)
    assert "Added handbook.md: 2 passages" in text_of(added)
    assert "no model is set up" in text_of(added)
    assert agents(added) == ["orchestrator", "ingestion", "validator"]
    for question, origin in {
        "/search holiday": "handbook.md, Handbook > Leave",
        "what do you know about the deposit?": "lease.pdf, page 2",
        "/search vegan soup": "menu.docx, Soups",
        "/search bicycles": "faq.html, Parking",
    }.items():
        assert origins(await ask(question))[0] == f"[1] {origin}"
    nothing = await ask("/search quantum chromodynamics")
    assert text_of(nothing) == "I found nothing relevant in 4 documents."


async def test_strategies(knowing, model, monkeypatch):
    ask = await knowing(model=model)
    model.says("NONE", "NONE", FACTS)
    await ask.upload("/ingest", {"handbook.md": HANDBOOK, "contract.txt": CONTRACT})
    # So that the vector index is used, as it is for more passages.
    monkeypatch.setattr(passages, "SCANNED_PASSAGES", 0)
    monkeypatch.setattr("core.documents.search._CANDIDATES", 4)
    by_meaning = await ask("/search --strategy vector vacation days")
    assert origins(by_meaning)[0] == "[1] handbook.md, Handbook > Leave"
    by_graph = await ask("/search --strategy graph who does ACME work with?")
    assert rows_of(by_graph) == [["Acme Corp.", "supplies", "Birch Foods", "contract.txt, line 1"]]
    assert not origins(await ask("/search --strategy graph holiday"))
    assert "needs hybrid or vector or graph" in (await ask("/search --strategy x y")).run.error


async def test_no_text_is_read_as_a_query(knowing):
    ask = await knowing()
    hostile = "zebra'}) DETACH DELETE n // \"AND* OR~ text:(x) \\ [1 TO 2] $space 東京タワー"
    await ask(f"/ingest {hostile}")
    for question in (hostile, "東京", "zebra*) AND"):
        answer = await ask(f"/search {question}")
        assert hostile in [getattr(part, "text", "") for part in answer.reply.parts]
    assert (await ask("/search *:*")).run.error is None


async def test_a_channel_reads_its_own_and_the_shared_documents(knowing):
    ask = await knowing(ADMIN + 'open = ["shop"]\n[channels."slack:C3"]\nsources = ["shop"]')
    await ask.upload("/ingest", {"places.csv": PLACES})
    await ask.upload("/ingest --shared", {"handbook.md": HANDBOOK})
    other = {"channel": "slack:C2", "user": "slack:U2"}
    for text in ("/search Lyon", "/search --strategy graph Lyon", "/docs", "/gaps", "/report Lyon"):
        shown = text_of(await ask(text, **other))
        assert "France" not in shown
        assert "places" not in shown
    assert "no document" in (await ask("/docs remove places.csv", **other)).run.error
    assert origins(await ask("/search holiday", **other))
    assert "Only an admin" in (await ask("/docs --shared remove handbook.md", **other)).run.error
    assert "Only an admin" in (await ask("/ingest --shared a note of mine", **other)).run.error
    assert not origins(await ask("/search holiday", channel="slack:C3", shared_channel=True))
    thread = await ask("/search Lyon", channel="slack:T1", parent_channel="slack:C1")
    assert origins(thread)


async def test_the_same_again_a_revision_and_a_removal(knowing, model, embedder):
    ask = await knowing(model=model)
    model.says(FACTS)
    first = await ask.upload("/ingest", {"contract.txt": CONTRACT})
    # Zeta Mills is not in the passage.
    assert "Added contract.txt: 1 passage, 2 entities, 1 fact." in text_of(first)
    assert first.run.quality["overall_health"] == 1
    again = await ask.upload(
        "/ingest", {"contract.txt": f"\ufeff{CONTRACT}\r\n", "b.txt": CONTRACT}
    )
    assert "unchanged" in text_of(again)
    assert "b.txt is already here, as contract.txt" in text_of(again)
    assert (again.run.model_calls, await stored_counts(ask)) == (0, [1, 2, 1, 1])

    model.says("The ACME company | supplies | Cedar Bakery")
    revised = await ask.upload("/ingest", {"Contract.txt": "ACME supplies Cedar Bakery now."})
    assert "Revised Contract.txt" in text_of(revised)
    assert await stored_counts(ask) == [1, 2, 1, 1]
    assert "Birch" not in text_of(await ask("/search acme Birch Foods flour"))
    assert "Removed Contract.txt" in text_of(await ask("/docs remove contract"))
    assert await stored_counts(ask) == [0, 0, 0, 0]


async def test_spellings_merge_and_an_entity_outlives_one_of_its_documents(knowing):
    ask = await knowing()
    await ask.upload(
        "/ingest",
        {
            "a.csv": "from,type,to\nAcme Inc.,owns,Mill\n",
            "b.tsv": "from\ttype\tto\nACME\tSELLS\tFlour\n",
        },
    )
    assert await stored_counts(ask) == [2, 3, 2, 2]
    await ask("/docs remove a.csv")
    assert [row[:3] for row in rows_of(await ask("/search acme"))] == [["ACME", "sells", "Flour"]]
    names = await ask.graph.connection.read("MATCH (e:Entity) RETURN e.name ORDER BY e.name")
    assert names == [["ACME"], ["Flour"]]


@pytest.mark.parametrize("is_killed", [False, True])
async def test_an_interrupted_revision_is_never_seen(knowing, monkeypatch, is_killed):
    ask = await knowing()
    await ask.upload("/ingest", {"a.csv": "from,type,to\nAcme,owns,Mill\n"})
    written = asyncio.Event()

    async def stall(*_):
        written.set()
        await asyncio.Event().wait()

    with monkeypatch.context() as patch:
        patch.setattr("core.documents.library.publish", stall)
        if is_killed:
            patch.setattr("core.documents.library.retire", lambda *_: asyncio.sleep(0))
        ingesting = asyncio.create_task(
            ask.upload("/ingest", {"a.csv": "from,type,to\nAcme,sold,Secret\n"})
        )
        await written.wait()
        assert [row[:3] for row in rows_of(await ask("/search acme"))] == [["Acme", "owns", "Mill"]]
        ingesting.cancel()
        await asyncio.wait([ingesting])
    assert "Secret" not in text_of(await ask("/search acme secret"))
    assert (await ask("/validate")).run.quality["examined"].startswith("2 entities")
    monkeypatch.setattr(
        "core.documents.store.documents._ABANDONED_SECONDS", 0 if is_killed else 3600
    )
    await ask.upload("/ingest", {"a.csv": "from,type,to\nAcme,owns,Mill\n"})
    assert await stored_counts(ask) == [1, 2, 1, 1]


async def test_an_ingest_that_was_swept_while_it_stalled_replaces_nothing(knowing, monkeypatch):
    ask = await knowing()
    await ask.upload("/ingest", {"a.csv": "from,type,to\nAcme,owns,Mill\n"})
    monkeypatch.setattr("core.documents.store.documents._ABANDONED_SECONDS", 0)

    class Stalling:
        async def progress(self, step):
            if step == "Linking the facts":
                await ask.app.services.knowledge.documents.prepare()

    late = await ask.upload(
        "/ingest", {"a.csv": "from,type,to\nAcme,sold,Mill\n"}, listener=Stalling()
    )
    assert "given up" in late.run.error
    assert rows_of(await ask("/search acme"))[0][1] == "owns"


async def test_no_document_takes_the_place_of_another(knowing, tmp_path):
    ask = await knowing()
    await ask.upload("/ingest", {"policy.md": "Old rules."})
    await ask.upload("/ingest", {"policy-2025.md": "Old rules.", "policy.md": "New rules."})
    await ask.upload("/ingest", {"resume.md": "Go on.", "résumé.md": "A life."})
    for team in ("hr", "sales"):
        await ask.upload("", {"message.txt": f"A long paste from {team}."})
        (tmp_path / team).mkdir()
        (tmp_path / team / "README.md").write_text(f"About {team}.")
        await ask(f"/ingest {tmp_path / team}", operator=True)
    assert len(rows_of(await ask("/docs"))) == 8
    (tmp_path / "sales/README.md").write_text("Now about selling.")
    revised = await ask(f"/ingest {tmp_path}/sales/README.md", operator=True)
    assert "Revised sales/README.md" in text_of(revised)
    assert "Removed README.md" in text_of(await ask("/docs remove hr/README.md"))
    assert "no document" in (await ask("/docs remove hr/README.md")).run.error


async def test_a_later_copy_under_another_name_is_pointed_out(knowing):
    ask = await knowing()
    await ask.upload("", {"acme-lease.txt": "Pay in 30 days."})
    assert "beside" not in text_of(await ask.upload("", {"acme-lease-2.txt": "Another site."}))
    for days, name in enumerate(("acme-lease (1).txt", "Acme-Lease_v2_final.md")):
        added = text_of(await ask.upload("", {name: f"Pay in {days} days."}))
        assert f"{name} is kept beside" in added
        assert "If it is a newer version: /docs remove acme-lease" in added


async def test_asking_in_plain_words_removes_nothing_and_says_how(knowing, model):
    ask = await knowing(model=model)
    model.says("NONE", "SEARCH", "CANNOT")
    await ask.upload("", {"acme-contract.txt": CONTRACT})
    assert "/docs remove NAME" in text_of(await ask("please remove the Acme contract"))
    assert "Removed acme-contract.txt" in text_of(await ask("/docs remove Acme contract"))


async def test_a_note_is_kept_whole_and_as_typed_and_only_there(knowing, model):
    ask = await knowing(model=model)
    note = "Remember that the crate measures 2*3*4 metres.\nIts code is 4417."
    model.says("INGEST", "NONE")
    added = await ask(note)
    assert "4417" not in added.run.model_dump_json()
    found = await ask("/search crate --strategy hybrid")
    assert note.split() == found.reply.parts[1].text.split()
    with_file = await ask.upload("/search deposit", {"lease.txt": "The deposit is due in May."})
    assert origins(with_file)[0] == "[1] lease.txt, line 1"


async def test_bad_files_name_their_cause_and_stop_no_other(knowing):
    ask = await knowing("[knowledge]\nfile_bytes = 5000")
    files = {
        "scan.pdf": make_pdf([SCAN]),
        "big.txt": "x " * 3000,
        "a.xlsx": b"PK",
        "h.md": HANDBOOK,
    }
    answer = await ask.upload("/ingest", files)
    causes = [warning.message for warning in answer.run.warnings if warning.kind == "not-ingested"]
    assert [cause.split()[0] for cause in causes] == ["scan.pdf", "big.txt", "a.xlsx"]
    assert "scan" in causes[0].removeprefix("scan.pdf")
    assert "knowledge.file_bytes" in causes[1]
    assert [row[1] for row in rows_of(await ask("/docs"))] == ["h.md"]
    assert "big.txt is too large" in (await ask.upload("", {"big.txt": "x " * 3000})).run.error


@pytest.mark.parametrize("words", ["how many customers?", "/search customers", "/report customers"])
@pytest.mark.parametrize("files", [{"a.xlsx": b"PK"}, {"shot.png": b"x", "h.md": HANDBOOK}])
async def test_a_question_is_not_answered_without_its_file(knowing, words, files):
    ask = await knowing()
    await ask.upload("", {"lease.txt": "All customers pay the deposit in May."})
    answer = await ask.upload(words, files)
    assert re.search("did not answer|did nothing", text_of(answer))
    assert ("deposit" in text_of(answer), answer.results) == (False, ())


@pytest.mark.parametrize(
    ("words", "is_asked"),
    [("tell me when the deposit is due", True), ("please keep this file, thanks", False)],
)
async def test_words_with_a_file_are_a_question_about_it(knowing, words, is_asked):
    ask = await knowing()
    answer = await ask.upload(words, {"lease.txt": "The deposit is due in May."})
    assert ("due in May" in text_of(answer)) == is_asked


async def test_a_file_without_a_mention_is_not_read_and_its_question_not_answered(knowing):
    ask = await knowing()
    answer = await ask.upload("when is it due?", {"lease.txt": "In May."}, unmentioned=True)
    assert "mentions me" in answer.run.error
    assert rows_of(await ask("/docs")) == []


async def test_only_the_shell_reads_paths(knowing, tmp_path):
    ask = await knowing()
    folder = tmp_path / "my docs"
    (folder / "hr").mkdir(parents=True)
    for name, text in {
        "hr/h.md": HANDBOOK,
        "c.txt": CONTRACT,
        "logo.png": "",
        ".env": "A=1",
    }.items():
        (folder / name).write_text(text)
    assert "only in the shell" in (await ask(f"/ingest {tmp_path}/shop.sqlite")).run.error
    assert "no file" in (await ask(f"/ingest {folder}/typo.md", operator=True)).run.error
    assert "logo.png" in text_of(await ask(f"/ingest {folder}", operator=True))
    assert {row[1] for row in rows_of(await ask("/docs"))} == {"hr/h.md", "c.txt"}


async def test_a_change_of_embedding_model_is_noticed_and_mended(knowing, embedder):
    await (await knowing()).upload("/ingest", {"handbook.md": HANDBOOK})
    embedder.name, embedder.dimensions = "other", 128
    ask = await knowing(ADMIN)
    by_words = await ask("/search holiday")
    assert origins(by_words)
    assert "has changed, from words (256 numbers) to other (128)" in text_of(by_words)
    assert not origins(await ask("/search vacation"))
    assert "has changed" in text_of(await ask.upload("/ingest", {"c.txt": CONTRACT}))
    assert "I embedded 2 documents" in text_of(await ask("/docs reindex"))
    by_meaning = await ask("/search vacation days")
    assert (origins(by_meaning)[0], by_meaning.run.warnings) == (
        "[1] handbook.md, Handbook > Leave",
        (),
    )


async def test_what_was_left_out_is_completed_later(knowing, model, embedder):
    ask = await knowing(model=model)
    embedder.is_down = True
    model.says(Raw(401))
    first = text_of(await ask.upload("/ingest", {"c.txt": CONTRACT}))
    assert "I read 0 of 1 passage for facts" in first
    assert "not by meaning" in first
    embedder.is_down = False
    model.says(FACTS)
    assert "Completed c.txt" in text_of(await ask.upload("/ingest", {"c.txt": CONTRACT}))


async def test_questions_are_answered_during_an_ingest(knowing, model):
    ask = await knowing(model=model)
    model.says(held := Held(FACTS))
    ingesting = asyncio.create_task(ask.upload("/ingest", {"c.txt": CONTRACT}))
    while not model.requests:
        await asyncio.sleep(0.01)
    assert rows_of(await ask("/query SELECT COUNT(*) FROM customer")) == [[3]]
    assert "no documents" in text_of(await ask("/search flour"))
    held.release.set()
    assert (await ingesting).run.error is None


async def test_a_models_answer_stands_only_if_the_passage_bears_it_out(knowing, model):
    ask = await knowing(model=model)
    model.says("NONE")
    await ask.upload("/ingest", {"c.txt": CONTRACT})
    model.says("The notice period is 90 days.", "The notice period is 60 days [1].", "NONE")
    said = [(await ask("/search notice period")).reply.parts[0].text for _ in range(3)]
    assert said[:2] == ["The notice period is 90 days. [1]", "These passages match best:"]
    assert said[2].startswith("I found nothing that answers that")


async def test_plain_words_reach_each_specialist(knowing, model):
    ask = await knowing(model=model)
    for message, replies, intent in [
        (f"please keep this: {CONTRACT}", ["INGEST", FACTS], "ingest"),
        ("how long is the notice period?", ["SEARCH", "NONE"], "search"),
        ("how long is the notice period of Acme?", ["CANNOT", "NONE"], "search"),
        ("is the payment table in shop clean?", ["VALIDATE"], "validate"),
        ("which links are missing?", ["GAPS"], "gaps"),
        ("write up the notice period", ["REPORT", ""], "report"),
        ("is everything up?", ["HEALTH"], "health"),
    ]:
        model.says(*replies)
        answer = await ask(message)
        assert (answer.run.intent, answer.run.error) == (intent, None)
        assert not model.script


async def test_what_the_model_has_read_cannot_start_an_ingest(start, shop_url, model):
    ask = await start(DATABASE_URL=shop_url, model=model)
    model.says("INGEST")
    assert (await ask("one question: who signed up?")).run.outcome == "declined"


async def test_a_question_draws_on_a_document_and_a_source(knowing, model):
    ask = await knowing(model=model)
    model.says("NONE")
    await ask("/ingest --name Glossary A key customer is one who has paid more than 25 in total.")
    query = "SELECT name FROM customer WHERE id IN (SELECT customer_id FROM payment "
    query += "GROUP BY customer_id HAVING SUM(amount) > 25)"
    model.says(sql(query), "Alder is.")
    answer = await ask("who is a key customer?")
    assert "more than 25 in total" in model.prompts[1]
    assert (rows_of(answer), origins(answer)) == ([["Alder"]], ["[1] Glossary, line 1"])


async def test_no_document_reaches_a_model_that_may_see_no_rows(knowing, model):
    ask = await knowing("[model]\nshare_rows = false", model=model)
    await ask.upload("/ingest", {"c.txt": CONTRACT})
    assert origins(await ask("/search notice period"))
    await ask("what is the notice period?")
    assert "90 days" not in "".join(model.prompts)


PANTRY = """
CREATE TABLE product (id INTEGER PRIMARY KEY, name TEXT, about TEXT, sold INTEGER);
INSERT INTO product VALUES (1, 'Red Paste', 'chilli for stew', 7), (2, 'Oat Milk', 'mild drink', 9);
"""


async def test_records_are_found_by_description_and_the_analyst_goes_on(knowing, model, tmp_path):
    url = make_database(tmp_path / "pantry.sqlite", PANTRY)
    (tmp_path / "pantry.yaml").write_text(
        "search:\n  products:\n    query: SELECT id, name, about FROM product;"
    )
    toml = f"""
        open = ["pantry"]
        [knowledge]
        records_seconds = 0.001
        [sources.pantry]
        url = "{url}"
        context = "pantry.yaml"
        [channels."slack:C2"]
        hidden = ["pantry.product.about"]
    """
    ask = await knowing(toml, model=model)
    found = await ask("/search something spicy for a stew")
    assert rows_of(found) == [[1, "Red Paste", "chilli for stew"]]
    model.says(sql("SELECT sold FROM product WHERE id IN (1)"))
    assert rows_of(await ask("and how did those sell?")) == [[7]]
    assert "WHERE id IN (1)" in model.prompts[0]

    model.says(sql("SELECT name FROM product WHERE sold > 99"))
    missed = await ask("something fiery", channel="slack:C3")
    assert missed.run.choices == ("/search something fiery",)

    narrowed = await ask("/search spicy stew", channel="slack:C2")
    assert "Red Paste" not in text_of(narrowed)
    with closing(sqlite3.connect(tmp_path / "pantry.sqlite")) as database, database:
        database.execute("UPDATE product SET about = iif(id = 2, 'hot stew', 'sweet')")
    assert [row[1] for row in rows_of(await ask("/search spicy stew"))] == ["Oat Milk"]
    assert "no documents" in text_of(await ask("/docs"))


async def test_validation_finds_what_was_planted(knowing, tmp_path):
    ask = await knowing()
    added = await ask.upload(
        "/ingest", {"a.csv": f"{PLACES}Graz,near,Graz\nPorto,located in,Europe"}
    )
    assert added.run.quality["counts"] == {"self-loops": 1, "parallel-edges": 1}
    answer = await ask("/validate")
    assert 0 < answer.run.quality["overall_health"] < 1
    for query in (part for part in answer.reply.parts if isinstance(part, Query)):
        assert len(await ask.graph.connection.read(query.text)) == 1
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as database, database:
        database.execute("INSERT INTO payment VALUES (9, 99, 1)")
    assert (await ask("/validate shop payment")).run.quality["counts"] == {"broken-references": 1}
    assert (await ask("/validate the knowledge graph")).run.quality == answer.run.quality
    assert "no source named shoop" in (await ask("/validate shoop")).run.error


async def test_a_gap_is_written_up_accepted_undone_and_rejected(knowing):
    ask = await knowing(ADMIN)
    await ask.upload("/ingest", {"places.csv": PLACES})
    answer = await ask("/gaps")
    proposal, fact, _, evidence = rows_of(answer)[0]
    assert fact == "Lyon → located in → Europe"
    assert "France" in evidence
    assert agents(answer) == ["orchestrator", "gap_finder", "synthesis"]
    assert answer.run.quality["proposals"] >= 1
    assert isinstance(answer.reply.parts[-1], File)

    async def is_known():
        facts = rows_of(await ask("/search --strategy graph Lyon"))
        return ["Lyon", "located in", "Europe", "accepted by an admin"] in facts

    assert "Only an admin" in (await ask(f"/gaps accept {proposal}", user="slack:U2")).run.error
    assert "no proposal" in (await ask(f"/gaps accept {proposal}", channel="slack:C2")).run.error
    for _ in range(2):
        await ask(f"/gaps accept {proposal}")
    assert await is_known()
    assert (await stored_counts(ask))[2] == 18
    await ask(f"/gaps undo {proposal}")
    assert not await is_known()
    await ask(f"/gaps reject {proposal}")
    assert fact not in text_of(await ask("/gaps"))
    assert rows_of(await ask("/gaps decisions"))[0][:3] == [proposal, fact, "rejected"]
    await ask("/docs remove places.csv")
    assert await stored_counts(ask) == [0, 0, 0, 0]
    assert "no graph" in (await ask("/gaps shop")).run.error


async def test_a_report_has_tables_citations_and_files_and_can_be_kept(knowing, model):
    ask = await knowing(model=model)
    model.says("NONE")
    await ask("/ingest --name Terms Customers pay within 30 days. <script>alert(1)</script>")
    model.says(
        "Here is a plan:\n1. How many customers are there?\n2. What is the weather?\n"
        "3. Why did customers fall by 40%?",
        sql("SELECT COUNT(*) AS customers FROM customer"),
        "There are 4 customers.",
        "CANNOT",
    )
    answer = await ask("/report customers --keep")
    assert (rows_of(answer), origins(answer)) == ([[3]], ["[1] Terms, line 1"])
    assert "I could not answer: What is the weather?" in text_of(answer)
    assert answer.run.quality == {"questions": 2, "unanswered": 1, "citations": 1}
    [report] = [part for part in answer.reply.parts if isinstance(part, File)]
    markdown, html = (content.decode() for content in report_files(report).values())
    for text in (markdown, html):
        assert "The answer is 3." in text
        assert "4 customers" not in text
        assert "SELECT COUNT(*)" in text
    assert not re.search(r"<script|<link|(src|href)=.http", html)
    assert "Report: customers (generated)" in [row[1] for row in rows_of(await ask("/docs"))]
    # Its questions are no turns of the conversation.
    assert await ask.app.services.conversations.history("slack:C1", None) == []


async def test_a_report_leaves_out_what_only_its_asker_may_see(knowing, model):
    rules = '[channels."slack:C1"]\nsources = ["shop"]\nhidden = ["shop.customer.email"]\n'
    ask = await knowing(rules + '[people."slack:U1"]\nsources = ["shop"]', model=model)
    model.says("Who are they?\nHow do we reach them?", sql("SELECT name FROM customer"), "")
    model.says(sql("SELECT email FROM customer"), "")
    answer = await ask("/report --keep our customers")
    assert "email" not in model.prompts[0]
    assert not answer.reply.private
    assert "Alder" in repr(answer.reply)
    assert "mail.example" not in repr(answer)


async def test_a_kept_report_and_verified_wordings_follow_the_rules_of_the_day(knowing):
    ask = await knowing(ADMIN)
    await ask("/verify as customers like alder@mail.example\nSELECT name, email FROM customer")
    await ask("/verify as our customers\nSELECT name FROM customer")
    await ask("/report --keep customers")
    assert "birch@mail.example" in text_of(await ask("/search Birch email"))
    rules = '[channels."slack:C1"]\nsources = ["shop"]\nhidden = ["shop.customer.email"]\n'
    ask = await knowing(rules + '[people."slack:U1"]\nsources = ["shop"]')
    for text in ("/search Birch email", "/report customers"):
        assert "mail.example" not in repr((await ask(text)).reply)


async def test_a_specialists_record_keeps_nothing_of_what_its_asker_alone_sees(
    start, hr_url, model
):
    rules = '[channels."slack:C1"]\ntables = ["hr.office"]\n[people."slack:U1"]\nsources = ["hr"]'
    ask = await start(rules, DATABASE_URL=hr_url, model=model)
    model.says("VALIDATE")
    answer = await ask("is the data on Rowan and pay clean?")
    steps = text_of(await ask(f"/runs {answer.run.id}", user="slack:U2"))
    assert "validator" in steps
    assert "employee" not in steps


async def test_without_a_model_a_plain_question_searches_the_documents(knowing):
    ask = await knowing()
    await ask.upload("/ingest", {"policy.txt": "Refunds are paid within 14 days of a return."})

    found = await ask("When are refunds paid?")
    assert (found.run.intent, found.run.outcome) == ("search", "answered")
    assert "within 14 days" in text_of(found)
    for question in ("How many customers live in Lyon?", "shop: When are refunds paid?"):
        declined = await ask(question)
        assert (declined.run.outcome, origins(declined)) == ("declined", [])
