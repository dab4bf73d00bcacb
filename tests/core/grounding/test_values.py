import asyncio

import pytest

from core.grounding import value_index
from core.grounding.grounder import Grounder
from core.grounding.schema_text import schema_text
from core.grounding.values import StoredValue
from core.sources.cypher.source import CypherSource
from core.types.errors import QueryTimeout, SourceUnavailable
from core.types.options import Limits
from core.types.visibility import Visibility
from memory.store import key
from tests.support.harness import closed_after, make_database
from tests.support.servers import server_url, shared_path

ALL = Visibility()


async def values_in(grounder, question, visibility=ALL):
    found = await grounder.ground(question, visibility)
    return [(m.typed, f"{m.stored.table}.{m.stored.column}", m.stored.value) for m in found.values]


def change(url, script):
    make_database(url.removeprefix("sqlite:///"), script)


@pytest.mark.parametrize(
    ("question", "values"),
    [
        ("owners in saint etienne", [("saint etienne", "town.name", "Saint-Étienne")]),
        ("how many k9 pets", [("k9", "pet.grade", "K-9")]),
        ("count the canaries", [("canaries", "species.name", "Canary")]),
        ("each guinea pig", [("guinea pig", "species.name", "Guinea Pigs")]),
        ("pets of grade A", [("A", "pet.grade", "A")]),
        ("pets of the species 'new'", [("new", "species.name", "New")]),
        (
            "who is ada marsh",
            [("ada", "vet.first_name", "ADA"), ("marsh", "vet.last_name", "MARSH")],
        ),
        ("which of the young owners has a pet with the most new visits", []),
    ],
)
async def test_typed_words_find_their_stored_spelling(grounder, clinic, question, values):
    assert await values_in(grounder(clinic), question) == values


async def test_checks_can_look_up_spellings_and_near_misses(grounder, clinic):
    values = await grounder(clinic).values(ALL)
    assert values.spelled_like("feed seed") == [StoredValue("supplier", "name", "Feed & Seed")]
    assert values.nearest("cancelled", "visit", "status") == ["canceled"]
    assert values.nearest("zzz", "visit", "status") == []


@pytest.mark.parametrize("engine", ["sqlite", "mariadb", "postgres"])
async def test_values_are_read_from_each_sql_engine(grounder, engine):
    file = f"sqlite:///{shared_path('data/sakila/sakila.sqlite')}"
    made = grounder(file if engine == "sqlite" else server_url(engine))
    found = await values_in(made, "pg13 sci fi films with penelope guiness")
    assert [value for _, _, value in found] == ["PG-13", "Sci-Fi", "PENELOPE", "GUINESS"]


async def test_values_and_patterns_are_found_in_a_graph(northwind_address):
    async def address():
        return northwind_address

    source = CypherSource("northwind", address, Limits())
    async with closed_after(source), closed_after(Grounder(source)) as made:
        await made.prepare()
        found = await made.ground("which customers bought cote de blaye", ALL)
        hidden = await values_in(made, "cote de blaye", Visibility.hiding("Product.productName"))
    text = str(schema_text(found, 5000, values=True))
    assert {"Customer", "PURCHASED", "Order", "ORDERS", "Product"} <= set(found.tables)
    assert "(:Order)-[:ORDERS]->(:Product)" in text
    assert "Product.productName = 'Côte de Blaye'" in text
    assert hidden == []


async def test_an_audience_finds_nothing_in_what_it_cannot_see(grounder, clinic):
    made, narrow = grounder(clinic), Visibility.hiding("owner.nickname")
    assert await values_in(made, "quillfeather")
    assert (await made.ground("quillfeather", narrow)).tables == {}
    values = await made.values(narrow)
    assert values.spelled_like("quillfeather") == values.nearest("quill", "owner", "nickname") == []


async def test_secrets_never_enter_and_what_becomes_hidden_is_purged(grounder, clinic, store):
    await grounder(clinic, revealed=("owner.api_key",)).prepare()
    saved = await store.get(key("values", "clinic"))
    assert "Quillfeather" in saved
    assert "sesame" not in saved
    await grounder(clinic, hidden=("owner.nickname", "species")).prepare()
    saved = await store.get(key("values", "clinic"))
    assert ("Quillfeather" in saved, "Canary" in saved, "MARSH" in saved) == (False, False, True)


async def test_a_restart_reads_nothing_again_unless_the_database_is_another(grounder, clinic):
    await grounder(clinic).prepare()
    again, moved = grounder(clinic), grounder(clinic, origin="elsewhere")
    assert await values_in(again, "canaries") == await values_in(moved, "canaries") != []
    assert (bool(again.source.queries), bool(moved.source.queries)) == (False, True)


async def test_a_new_column_is_read_at_once_and_new_rows_by_age(grounder, clinic, monkeypatch):
    made = grounder(clinic, schema_seconds=1e-9)
    await made.prepare()
    change(clinic, "ALTER TABLE vet ADD field TEXT DEFAULT 'Reptiles'")
    change(clinic, "INSERT INTO species VALUES (4, 'Ferret')")
    assert len(await values_in(made, "reptiles and ferrets")) == 1
    later = value_index.time.time() + value_index.SMALL_TABLE_SECONDS + 1
    monkeypatch.setattr(value_index.time, "time", lambda: later)
    await made.prepare()
    assert len(await values_in(made, "reptiles and ferrets")) == 2


async def test_reads_and_the_index_are_bounded(grounder, database, monkeypatch):
    monkeypatch.setattr("core.grounding.values.SCANNED_ROWS", 500)
    monkeypatch.setattr(value_index, "VALUES_PER_SOURCE", 1000)
    made = grounder(
        database("""
        CREATE TABLE event (id INTEGER PRIMARY KEY, label TEXT, kind TEXT, body TEXT);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4000)
        INSERT INTO event SELECT i, 'label ' || i, 'kind ' || (i / 1000), hex(zeroblob(99)) FROM n
        """)
    )
    values = await made.values(ALL)
    assert [n for n in range(5) if values.spelled_like(f"kind {n}")] == [0, 1, 2, 3, 4]
    assert 0 < sum(bool(values.spelled_like(f"label {n}")) for n in range(4001)) <= 1000
    assert all(" LIMIT " in query for query in made.source.queries)


async def test_a_question_does_not_wait_for_a_slow_index(grounder, clinic):
    made, released = grounder(clinic, patience=0), asyncio.Event()
    made.source.gate = released.wait
    early = await made.ground("pets that are canaries", ALL)
    assert (list(early.tables), early.values) == (["pet"], ())
    assert "still reading" in early.notices[0]
    released.set()
    await made.prepare()
    late = await made.ground("pets that are canaries", ALL)
    assert (len(late.values), late.notices) == (1, ())


@pytest.mark.parametrize(("error", "reads"), [(QueryTimeout, 7), (SourceUnavailable, 1)])
async def test_a_failing_database_is_not_hammered(grounder, clinic, error, reads):
    async def fail():
        raise error("no")

    made = grounder(clinic)
    made.source.gate = fail
    for _ in range(3):
        assert list((await made.ground("pets", ALL)).tables) == ["pet"]
    assert len(made.source.queries) == reads


async def test_the_index_works_while_the_store_is_down(grounder, clinic, tmp_path):
    # A folder stands where the store's file should be.
    (tmp_path / "store.sqlite").mkdir()
    assert await values_in(grounder(clinic), "canaries")
