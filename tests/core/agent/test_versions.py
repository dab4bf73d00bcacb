"""A file that is said to be a new version replaces another only once the person agrees."""

import pytest

from core.types.request import Press
from tests.support.harness import rows_of, text_of
from tests.support.knowledge import agents

LEASE = "The tenant pays a monthly rent of {} euros for the warehouse."
HELD = {"lease.txt": LEASE.format(900), "menu.txt": "Our lentil soup is vegan."}
NEW = {"scan0042.txt": LEASE.format(950)}


async def names(ask):
    return {row[1] for row in rows_of(await ask("/docs", user="slack:U2"))}


@pytest.mark.parametrize("by_button", [False, True])
async def test_the_old_one_goes_when_the_person_agrees(knowing, by_button):
    ask = await knowing()
    await ask.upload("", HELD)
    offer = await ask.upload("This is the new version", NEW)
    assert offer.run.choices == ("/docs remove lease.txt",)
    assert "searcher" not in agents(offer)
    await ask("yes", user="slack:U2")
    assert await names(ask) == {*HELD, *NEW}
    done = await (ask("", press=Press("choice", offer.run.id, "1")) if by_button else ask("Yes!"))
    assert "Removed lease.txt" in text_of(done)
    assert await names(ask) == {"menu.txt", *NEW}


async def test_no_keeps_both_and_a_yes_to_several_asks_which(knowing):
    ask = await knowing()
    await ask.upload("", HELD)
    named = await ask.upload("this replaces menu.txt", NEW)
    assert named.run.choices == ("/docs remove menu.txt",)
    assert text_of(await ask("no")) == "I removed nothing."
    unlike = await ask.upload("here is the latest version", {"x.txt": "Bicycles go downstairs."})
    assert len(unlike.run.choices) == 3
    assert (await ask("yes")).run.choices == unlike.run.choices
    assert len(await names(ask)) == 4


async def test_nothing_is_offered_for_a_revision_or_without_the_words(knowing):
    ask = await knowing()
    await ask.upload("", HELD)
    assert not (await ask.upload("the new version", {"lease.txt": LEASE.format(1)})).run.choices
    assert not (await ask.upload("", NEW)).run.choices


async def test_a_shared_document_is_replaced_among_the_shared(knowing):
    ask = await knowing('admins = ["slack:U1"]\n')
    await ask.upload("/ingest --shared", HELD)
    await ask.upload("/ingest --shared the new version", NEW)
    await ask("yes")
    assert await names(ask) == {"menu.txt (shared)", "scan0042.txt (shared)"}
