import json

import pytest

from core.grounding.context_file import read_context
from core.grounding.context_writing import draft_context
from core.grounding.schema_text import schema_text
from core.types.errors import SettingsError
from core.types.schema import Link
from core.types.visibility import Visibility
from tests.support.harness import rows_of, text_of

ALL = Visibility()
CONTEXT = """
description: A clinic that pays good salaries.
tables:
  Pet:
    description: One row for each animal.
    synonyms: critter, companion
    columns:
      grade: How hard it is to handle.
  vet:
    description: Seniors have a salary above 80000.
    columns:
      salary: {description: Yearly., synonyms: [wage]}
definitions:
  takings: {meaning: SUM(visit.fee) of finished visits, synonyms: [turnover]}
  payroll: SUM(vet.salary)
  margin: takings less payroll
joins:
  - town.id = supplier.base
"""


async def test_descriptions_synonyms_and_joins_are_used(grounder, clinic):
    made = grounder(clinic, CONTEXT)
    found = await made.ground("critters by grade", ALL)
    text = str(schema_text(found, 5000, values=True))
    assert list(found.tables) == ["pet"]
    assert "One row for each animal." in text
    assert "How hard it is to handle." in text
    assert (await made.ground("suppliers by town", ALL)).joins == (
        Link("supplier", "town", ("base",), ("id",)),
    )


async def test_a_definition_brings_its_tables_and_those_it_builds_on(grounder, clinic):
    made = grounder(clinic, CONTEXT)
    found = await made.ground("turnover per pet", ALL)
    assert (set(found.tables), list(found.definitions)) == ({"visit", "pet"}, ["takings"])
    assert "takings, turnover: SUM(visit.fee) of finished visits" in str(
        schema_text(found, 5000, values=False)
    )
    found = await made.ground("what is our margin", ALL)
    assert set(found.definitions) == {"margin", "takings", "payroll"}
    assert set(found.tables) == {"visit", "vet"}


@pytest.mark.parametrize("hidden", ["vet.salary", "vet"])
@pytest.mark.parametrize("by_policy", [True, False])
async def test_nothing_that_names_a_hidden_thing_gets_out(grounder, clinic, hidden, by_policy):
    made = grounder(clinic, CONTEXT, hidden=(hidden,) if by_policy else ())
    visibility = ALL if by_policy else Visibility.hiding(hidden)
    found = await made.ground("payroll, wages and takings of vets", visibility)
    shown = str(schema_text(found, 5000, values=True)) + repr(found)
    assert "takings" in found.definitions
    assert "salary" not in shown + await draft_context(made, visibility)
    assert "80000" not in shown
    assert await made.stale_names(visibility) == []


async def test_a_join_on_a_hidden_column_is_left_out(grounder, clinic):
    schema = await grounder(clinic, CONTEXT).schema(Visibility.hiding("supplier.base"))
    assert "supplier" not in {link.start for link in schema.links}


async def test_schema_reports_names_that_no_longer_exist(start, clinic, tmp_path):
    (tmp_path / "old.yaml").write_text("""
tables: {kennel: Gone., pet: {columns: {colour: Gone.}}}
definitions: {dues: SUM(visit.charge) as v.total}
joins: [pet.keeper = owner.id]
verified: [{questions: ["vet {v}"], slots: {v: vet.title}, query: "SELECT :v"}]
""")
    ask = await start(DATABASE_URL=clinic, SCHEMA_CONTEXT_PATH="old.yaml")
    stale = "kennel, pet.colour, pet.keeper, vet.title, visit.charge."
    assert f"names what does not exist: {stale}" in text_of(await ask("/schema"))


async def test_schema_explains_a_question(start, clinic):
    ask = await start(DATABASE_URL=clinic)
    await next(iter(ask.app.services.sources.values())).grounder.prepare()
    answer = await ask("/schema pets that are canaries")
    assert sorted(rows_of(answer)) == [
        ["pet", 'its name matches "pets"'],
        ["species", 'it holds "canaries" in name'],
    ]
    assert "pet.species_id = species.id" in text_of(answer)
    assert '"canaries" is stored as "Canary" in species.name.' in text_of(answer)


async def test_a_draft_is_read_back_whatever_the_names(grounder, database):
    url = database("""
        CREATE TABLE "no" (id INTEGER PRIMARY KEY, "on: #1" TEXT, "größe" TEXT, password TEXT);
        CREATE TABLE "line item" (no_id INTEGER, "null" TEXT);
    """)
    draft = await draft_context(grounder(url), ALL)
    assert "password" not in draft
    again = grounder(url, draft)
    assert (await again.schema(ALL)).links == (Link("line item", "no", ("no_id",), ("id",)),)
    assert await again.stale_names(ALL) == []


@pytest.mark.parametrize("name", ["context.json", "context.yaml"])
def test_json_may_be_indented_with_tabs(tmp_path, name):
    content = {"tables": {"pet": {"description": "🐕", "synonyms": ["dog"], "columns": None}}}
    (path := tmp_path / name).write_text(json.dumps(content, indent="\t"))
    notes = read_context(path).tables["pet"]
    assert (notes.description, notes.synonyms) == ("🐕", ("dog",))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("joins: [pet.owner_id]", "joins.1: write a join"),
        ("joins: [a.x = b.x AND a.y = c.y]", "joins.1: write a join"),
        ("joins: [a.x >= b.x]", "joins.1: write a join"),
        ("tables: {pet: {synonym: dog}}", "tables.pet.synonym: there is no such setting"),
        ("definitions:\n  a: one\n  a: two", "line 3, .* it repeats a"),
        ("tables:\n\tpet: Animals.", "line 2, .* Indent it with spaces"),
        ("tables:\n\xa0\xa0pet: Animals.", "pet: its name or indent holds a non-breaking"),
        ("description:\xa0Ours.\ntables:", "line 1, .* non-breaking"),
        ("description: Note: all of it", "line 1, .* quote a text"),
        ("```yaml\ntables:\n```", "line 1, .* Remove the ```"),
        ('// Ours\n{"tables": {}}', "line 1, is not valid JSON.* no comments"),
        ('{\n"tables": {},\n}', "is not valid JSON.* a comma"),
        ("verified: [{questions: ['{n}'], query: ':n', slots: {n: integer.}}]", "a slot is"),
        ("definitions: {a: }", "definitions.a.meaning: it is missing"),
        ("just a sentence", "should hold entries"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, words):
    (path := tmp_path / "context.yaml").write_text(text, "utf-8")
    with pytest.raises(SettingsError, match=words):
        read_context(path)


def test_a_slots_type_may_be_in_capitals(tmp_path):
    entry = "{questions: ['{n} {p}'], query: ':n :p', slots: {n: INTEGER, p: Pet.Name}}"
    (path := tmp_path / "context.yaml").write_text(f"verified: [{entry}]")
    assert read_context(path).verified[0].slots == {"n": "integer", "p": "Pet.Name"}
