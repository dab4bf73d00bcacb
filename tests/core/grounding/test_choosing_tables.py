import pytest

from core.grounding.schema_text import schema_text
from core.types.visibility import Visibility

ALL = Visibility()


@pytest.mark.parametrize(
    ("question", "tables"),
    [
        ("How many pets are there?", {"pet"}),
        ("average salary", {"vet"}),
        ("fees by species", {"visit", "pet", "species"}),
        ("suppliers and towns", {"supplier", "town"}),
        ("count the supliers", {"supplier"}),
        ("owners of canaries", {"owner", "pet", "species"}),
    ],
)
async def test_only_the_needed_tables_and_their_path_are_chosen(grounder, clinic, question, tables):
    assert set((await grounder(clinic).ground(question, ALL)).tables) == tables


async def test_each_table_has_a_reason_and_each_join_a_condition(grounder, clinic):
    found = await grounder(clinic).ground("fees by species", ALL)
    assert found.tables == {
        "species": 'its name matches "species"',
        "visit": 'its column fee matches "fees"',
        "pet": "it joins visit to species",
    }
    assert {(link.start, link.end) for link in found.joins} == {
        ("visit", "pet"),
        ("pet", "species"),
    }
    assert "visit.pet_id = pet.id" in str(schema_text(found, 5000, values=True))


async def test_a_path_does_not_run_through_a_shared_parent(grounder, database):
    url = database("""
        CREATE TABLE area (id INTEGER PRIMARY KEY);
        CREATE TABLE doctor (id INTEGER PRIMARY KEY, area_id INTEGER);
        CREATE TABLE patient (id INTEGER PRIMARY KEY, area_id INTEGER);
        CREATE TABLE treatment (doctor_id INTEGER, patient_id INTEGER);
    """)
    found = await grounder(url).ground("patients per doctor", ALL)
    assert set(found.tables) == {"doctor", "patient", "treatment"}


async def test_a_prefix_that_many_tables_share_need_not_be_said(grounder, database):
    url = database("""
        CREATE TABLE app_crm_contact (id INTEGER PRIMARY KEY);
        CREATE TABLE app_crm_note (id INTEGER PRIMARY KEY, contact TEXT);
    """)
    assert list((await grounder(url).ground("how many contacts", ALL)).tables) == [
        "app_crm_contact"
    ]


async def test_a_follow_up_keeps_the_last_tables(grounder, clinic):
    found = await grounder(clinic).ground("and by species?", ALL, earlier=["visit", "gone"])
    assert set(found.tables) == {"visit", "pet", "species"}
    assert found.score == 1


@pytest.mark.parametrize("question", ["", "???", "wie geht es dem Geschäft", "x " * 6000])
async def test_with_nothing_to_go_by_every_table_is_nearby(grounder, clinic, question):
    found = await grounder(clinic).ground(question, ALL)
    assert (found.tables, found.score, len(found.nearby)) == ({}, 0, 7)
    assert str(schema_text(found, 5000, values=True)).count("TABLE ") == 7


async def test_a_very_wide_table_fits_with_the_columns_that_matter(grounder, database):
    columns = ", ".join(f"measure_{number} REAL" for number in range(498))
    url = database(f"CREATE TABLE sample (id INTEGER PRIMARY KEY, {columns}, humidity REAL)")
    found = await grounder(url).ground("average humidity of the samples", ALL)
    for characters in (5000, 400):
        text = str(schema_text(found, characters, values=True))
        assert len(text) <= characters
        assert text.startswith("TABLE sample (id INTEGER")
        assert "humidity REAL" in text


async def test_row_data_is_shown_only_where_it_may_be(grounder, clinic):
    found = await grounder(clinic).ground("visits of owners in l aquila", ALL)
    shared, kept = (str(schema_text(found, 5000, values=values)) for values in (True, False))
    assert "town.name = 'L''Aquila'" in shared
    assert "status TEXT ('canceled', 'done')" in shared
    assert "'" not in kept
