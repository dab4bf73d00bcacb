"""What one channel's rule hides is closed wherever no rule decides otherwise."""

import pytest

from tests.support.harness import rows_of

SALARIES = "SELECT salary FROM employee"
NAMES = "SELECT name FROM employee"
TOWNS = "SELECT town FROM office"
GENERAL = '[channels."slack:GENERAL"]\nhidden = ["hr.employee.salary", "hr.office"]\n'
DIRECT = {"channel": "slack:U1"}
ON_DISCORD = {"user": "discord:9", "servers": ("discord:1",)}


@pytest.fixture
def seen(start, hr_url):
    """For salaries, names and towns: whether the channel gets them, the asker alone, or nobody."""

    async def seen(rules, **place):
        ask = await start(f'{rules}\n[sources.hr]\nurl = "{hr_url}"')
        answers = [await ask(f"/query {query}", **place) for query in (SALARIES, NAMES, TOWNS)]
        return " ".join(
            "no" if not rows_of(answer) else "private" if answer.reply.private else "yes"
            for answer in answers
        )

    return seen


@pytest.mark.parametrize(
    ("rule", "place"),
    [
        ("", {"channel": "slack:GENERAL"}),
        ("", DIRECT),
        ("", {"channel": "slack:NEW"}),
        ("", {"channel": "http:a", "user": "http:a"}),
        ('[channels."slack:C1"]\ntimezone = "Europe/Oslo"', {}),
        ('[people."slack:U1"]\nhidden = ["hr.employee.id"]', DIRECT),
        ('[servers."discord:1"]', {"channel": "discord:9", **ON_DISCORD}),
        ('[servers."discord:1"]\nsources = ["hr"]', {"channel": "discord:9", **ON_DISCORD}),
        ('[servers."discord:1"]\nsources = ["hr"]', {"channel": "discord:5", **ON_DISCORD}),
    ],
)
async def test_it_cannot_be_had_in_another_place(seen, rule, place):
    assert await seen(GENERAL + rule, **place) == "no yes no"


async def test_open_undoes_it_everywhere_but_in_that_channel(seen):
    rules = f'open = ["hr"]\n{GENERAL}'
    assert await seen(rules, **DIRECT) == await seen(rules) == "yes yes yes"
    assert await seen(rules, channel="slack:GENERAL") == "no yes no"


async def test_a_channel_with_a_hidden_list_of_its_own_keeps_to_that(seen):
    rules = GENERAL + '[channels."slack:C1"]\nhidden = ["hr.employee.name"]'
    assert await seen(rules) == "yes no yes"
    assert await seen(rules, **DIRECT) == "no no no"


@pytest.mark.parametrize(
    ("grant", "there"),
    [
        ('tables = ["hr.office"]', "no yes yes"),
        ('tables = ["hr.Employee"]', "yes yes no"),
        ('columns = ["hr.employee.salary"]', "yes yes no"),
    ],
)
async def test_giving_a_name_back_closes_nothing_else(seen, grant, there):
    for holder, place in (('channels."slack:C1"', {}), ('people."slack:U1"', DIRECT)):
        rules = f"{GENERAL}[{holder}]\n{grant}"
        assert await seen(rules, **place) == there
        assert await seen(rules, user="slack:U2", channel="slack:U2") == "no yes no"
        assert await seen(rules, user="slack:U2", channel="slack:GENERAL") == "no yes no"


async def test_what_a_person_got_back_is_private_in_a_channel(seen):
    rules = GENERAL + '[people."slack:U1"]\ntables = ["hr.office"]'
    assert await seen(rules) == await seen(rules, channel="slack:GENERAL") == "no yes private"


async def test_an_outsider_gets_only_what_was_given_back(seen):
    rules = GENERAL + '[people."slack:U1"]\ntables = ["hr.office"]'
    assert await seen(rules, outside_user=True, **DIRECT) == "no no yes"
    rules = GENERAL + '[channels."slack:C1"]\ntables = ["hr.office"]'
    assert await seen(rules, shared_channel=True) == "no private yes"
    assert await seen(rules, guests_read=True) == "no private yes"


async def test_a_grant_with_its_own_hidden_names_still_closes_the_source(seen):
    rules = '[channels."slack:C1"]\ntables = ["hr.employee"]\nhidden = ["hr.employee.salary"]'
    assert await seen(rules) == "no yes no"
    assert await seen(rules, **DIRECT) == "no no no"


async def test_a_rule_for_outsiders_closes_nothing_elsewhere(seen):
    rules = '[channels."slack:EXT"]\noutsiders = true\nsources = ["hr"]\nhidden = ["hr.office"]\n'
    rules += '[people."slack:GUEST"]\noutsiders = true\ntables = ["hr.office"]'
    guest = {"user": "slack:GUEST", "channel": "slack:GUEST", "outside_user": True}
    assert await seen(rules, **DIRECT) == await seen(rules) == "yes yes yes"
    assert await seen(rules, channel="slack:EXT", shared_channel=True) == "yes yes no"
    assert await seen(rules, **guest) == "no no yes"


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("", "private private private"),
        ('timezone = "Europe/Oslo"', "private private private"),
        ('sources = ["hr"]', "yes yes yes"),
        ('outsiders = true\ntables = ["hr.office"]', "private private yes"),
        ('hidden = ["hr.employee.salary"]', "no yes yes"),
    ],
)
async def test_guests_read_only_what_their_channels_rule_allows(seen, rule, expected):
    assert await seen(f'[channels."slack:C1"]\n{rule}', guests_read=True) == expected
