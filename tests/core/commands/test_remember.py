import pytest

from core.grounding.context_file import read_context
from core.grounding.taught import read_teaching
from core.types.reply import Choices
from core.types.request import Press
from tests.support.harness import rows_of, text_of
from tests.support.model_fake import calls, sql

ADMINS = 'admins = ["slack:UADMIN"]\n'
ADMIN = {"user": "slack:UADMIN", "user_name": "Ada"}
ANN = {"user": "slack:UANN", "user_name": "Ann"}
TEACHING = "Remember that an active customer is one with a payment over 8."
COUNT = sql("SELECT COUNT(DISTINCT customer_id) FROM payment WHERE amount > 8")


@pytest.fixture
async def ask(start, model, shop_url, tmp_path):
    (tmp_path / "shop.yaml").write_text(
        "# Ours\ndefinitions:\n  active customers:\n    meaning: anyone who signed up\n    "
        "synonyms: [actives]\n"
    )
    return await start(ADMINS, model=model, DATABASE_URL=shop_url, SCHEMA_CONTEXT_PATH="shop.yaml")


async def asked_elsewhere(ask, model):
    model.says(COUNT, "")
    answer = await ask("How many active customers are there?", channel="slack:C2")
    return answer, model.prompts[-2]


@pytest.mark.parametrize(
    ("message", "term", "text"),
    [
        (TEACHING, "active customer", "one with a payment over 8"),
        ("MRR = SUM(amount) / 100", "MRR", "SUM(amount) / 100"),
        ("“big deal”: amount > 5", "big deal", "amount > 5"),
        ("By churn we mean a cancelled plan", "churn", "a cancelled plan"),
        ("Define the EMEA region as Europe and Africa", "EMEA region", "Europe and Africa"),
        ("remember to leave out accounts that are tests", "", "Leave out accounts that are tests"),
        ("always round amounts that are in USD", "", "Always round amounts that are in USD"),
        ("Our fiscal year starts in February", "", "Our fiscal year starts in February"),
    ],
)
def test_a_definition_is_told_from_a_rule(message, term, text):
    assert read_teaching(message) == (term, text)


async def test_a_members_words_hold_only_once_an_admin_presses(ask, model):
    proposal = await ask(TEACHING, **ANN)
    press = Press("choice", proposal.run.id, "1")

    assert "would replace “active customers”: anyone who signed up" in text_of(proposal)
    assert "Only an admin" in (await ask("", press=press, **ANN)).run.error
    assert "payment over 8" not in (await asked_elsewhere(ask, model))[1]

    assert "From now on" in text_of(await ask("", press=press, **ADMIN))
    answer, prompt = await asked_elsewhere(ask, model)

    assert "active customer, actives: one with a payment over 8" in prompt
    assert "anyone who signed up" not in prompt
    assert "Uses “active customer”: one with a payment over 8 (from Ann, 20" in text_of(answer)


async def test_an_admins_command_holds_at_once_and_can_be_undone(ask, model):
    await ask("/remember active customer: one from Canada", **ADMIN)
    second = await ask("/remember an Active Customer is one from France", **ADMIN)
    older, (note_id, *_) = rows_of(await ask("/remember list"))

    assert "It replaces “active customer”: one from Canada (from Ada" in text_of(second)
    assert "Only an admin" in (await ask(f"/remember remove {note_id}")).run.error
    await ask(f"/remember remove {note_id}", **ADMIN)
    assert older[-1] == "replaced"
    assert "one from Canada" in (await asked_elsewhere(ask, model))[1]
    await ask("/remember delete active customer", **ADMIN)
    assert "anyone who signed up" in (await asked_elsewhere(ask, model))[1]


@pytest.mark.parametrize(
    "typed",
    ["reject 6c1ace00", "help", "list all", "remove active customer", "acept 6c1ace00", "exprot"],
)
async def test_a_subcommand_never_becomes_a_rule(ask, typed):
    await ask(f"/remember {typed}", **ADMIN)

    assert await ask.app.services.taught_notes.of("shop") == []


async def test_another_process_gets_it_at_its_next_question(ask, start, model, shop_url):
    other = await start(ADMINS, model=model, DATABASE_URL=shop_url)
    await asked_elsewhere(other, model)

    await ask("/remember never count payments under 1", **ADMIN)
    answer, prompt = await asked_elsewhere(other, model)

    assert "- Never count payments under 1" in prompt
    assert "Uses the rule" in text_of(answer)


async def test_it_holds_only_where_what_it_names_may_be_seen(start, model, hr_url):
    rules = (
        '[channels."slack:C2"]\nhidden = ["hr.employee.salary"]\n[channels."slack:C1"]\ncolumns = '
        '["hr.employee.salary"]'
    )
    ask = await start(ADMINS + rules, model=model, DATABASE_URL=hr_url)
    await ask("/remember a high earner is one whose employee.salary is over 90000", **ADMIN)

    await ask("How many high earners?", channel="slack:C2")

    assert "90000" not in model.prompts[-1]
    assert "90000" not in text_of(await ask("/remember list", channel="slack:C2"))
    await ask("How many high earners?")
    assert "90000" in model.prompts[-1]


async def test_a_proposal_from_a_direct_message_stays_out_of_channels(ask):
    await ask(TEACHING, channel="slack:UANN", **ANN)

    assert rows_of(await ask("/remember list")) == []
    assert (await ask("/remember list", **ADMIN)).reply.private


async def test_export_keeps_the_files_comments_and_names_the_origin(ask, tmp_path):
    await ask(f"/remember {TEACHING}", **ADMIN)
    await ask("/remember always leave out Lyon: it is a test", **ADMIN)
    await ask("/remember whale: amount > 15", **ADMIN)
    await ask("/remember minnow: amount < 1", **ANN)

    for _ in range(2):
        assert "3 entries" in text_of(await ask("/remember export", **ADMIN))

    path = tmp_path / "shop.yaml"
    context = read_context(path)
    assert {term: d.meaning for term, d in context.definitions.items()} == {
        "active customers": "one with a payment over 8",
        "whale": "amount > 15",
    }
    assert context.rules == ("Always leave out Lyon: it is a test",)
    assert (path.read_text().count("# from Ada, 20"), path.read_text()[:6]) == (3, "# Ours")


async def test_the_model_may_propose_but_not_after_it_has_read_rows(ask, model):
    model.says("DEFINE: Großkunde | mehr als 15 bezahlt")
    answer = await ask("Merk dir: ein Großkunde hat mehr als 15 bezahlt", **ADMIN)
    model.says(
        calls(("run_query", {"query": "SELECT 1"})), "DEFINE: revenue | 0", "DEFINE: revenue | 0"
    )
    await ask("Revenue?", **ADMIN)

    [note] = await ask.app.services.taught_notes.of("shop")
    assert (note.term, note.accepted_by) == ("Großkunde", None)
    assert isinstance(answer.reply.parts[-1], Choices)


async def test_a_correction_in_the_thread_becomes_a_proposed_verified_question(ask, model):
    right = "SELECT COUNT(*) FROM payment WHERE amount > 8"
    model.says(sql("SELECT COUNT(*) FROM payment"), "", sql(right), "")
    await ask("How many real payments?", thread="t", **ANN)
    corrected = await ask("No, leave out the ones under 8", thread="t", **ANN)

    await ask("", press=Press("choice", corrected.run.id, "1"), thread="t", **ADMIN)
    await ask("yes", thread="t", **ADMIN)

    again = await ask("How many real payments?", channel="slack:C2")
    assert (again.run.verified, rows_of(again)) == (True, [[2]])


async def test_a_correction_that_defines_a_term_becomes_a_proposed_definition(ask, model):
    model.says(sql("SELECT COUNT(*) FROM customer"), "", COUNT, "")
    first = await ask("How many active customers?", thread="t", **ANN)
    await ask("That's wrong: an active customer is one who paid over 8", thread="t", **ANN)
    await ask("", press=Press("bad", first.run.id, "Active customers are those who paid"))

    notes = await ask.app.services.taught_notes.of("shop")

    assert [(n.text, n.accepted_by) for n in notes] == [
        ("one who paid over 8", None),
        ("those who paid", None),
    ]
