import pytest

from core.sources.source import SourcePolicy, Vetted
from core.types.errors import AccessDenied, QueryError, SettingsError
from core.types.visibility import Grant, Visibility

ALL = Visibility()


async def test_a_star_works_without_the_hidden_column(source):
    query = "SELECT * FROM staff WHERE staff_id = 1"
    result = await source.query(query, ALL)

    assert (result.columns, result.rows) == (("staff_id", "username"), ((1, "Mike"),))
    assert (await source.vet(query, ALL)).withheld == {"staff.password"}


@pytest.mark.parametrize(
    "query",
    [
        "SELECT c.last_name, COUNT(*) FROM customer c GROUP BY c.last_name",
        "SELECT * FROM payment p WHERE EXISTS (SELECT * FROM customer WHERE active = p.amount)",
        "SELECT p.*, first_name FROM payment p JOIN customer USING (customer_id)",
    ],
)
@pytest.mark.parametrize("engine", ["sqlite", "mariadb", "postgres"])
async def test_a_query_that_cannot_reach_a_hidden_column_is_left_alone(source, query):
    assert await source.vet(query, ALL) == Vetted(query)


@pytest.mark.parametrize("engine", ["postgres"])
async def test_a_star_can_still_be_grouped_by_its_key(source):
    query = "SELECT c.*, COUNT(*) FROM customer c GROUP BY c.customer_id ORDER BY 1 LIMIT 1"

    assert (await source.query(query, ALL)).rows == ((1, "Ann1", "Johnson", 1, 1),)


async def test_the_callers_rules_add_to_the_policy(source):
    narrow = Visibility.hiding("payment", "customer.Last_Name")
    result = await source.query("SELECT * FROM customer", narrow)

    assert result.columns == ("customer_id", "first_name", "active")
    assert "payment" not in (await source.schema(narrow)).by_name
    with pytest.raises(AccessDenied, match="payment is hidden"):
        await source.query("SELECT COUNT(*) FROM payment", narrow)


async def test_a_grant_of_columns_shows_only_those(source):
    granted = Visibility.of(Grant(only=frozenset({"payment.amount"})))

    assert (await source.query("SELECT * FROM payment", granted)).columns == ("amount",)
    assert list((await source.schema(granted)).by_name) == ["payment"]


@pytest.mark.parametrize("query", ["SELECT * FROM paymen", "SELECT emai FROM customer"])
async def test_no_suggestion_names_something_hidden(source, query):
    with pytest.raises(QueryError) as caught:
        await source.query(query, Visibility.hiding("payment"))

    assert "payment" not in str(caught.value)
    assert "email" not in str(caught.value)


async def test_secrets_are_hidden_until_revealed(shop, connect):
    query = "SELECT password FROM staff WHERE staff_id = 1"
    revealing = connect(shop.url, SourcePolicy(revealed=("staff.password",)))

    assert (await revealing.query(query, ALL)).rows == (("alpha-secret-1",),)
    with pytest.raises(AccessDenied):
        await connect(shop.url).query(query, ALL)


async def test_a_secret_column_added_since_the_schema_was_read_stays_hidden(database, connect):
    database.run("CREATE TABLE account (id INT)", "INSERT INTO account VALUES (1)")
    source = connect(database.url)
    await source.schema(ALL)
    database.run("ALTER TABLE account ADD api_token VARCHAR(9) DEFAULT 'abc'")

    with pytest.raises(AccessDenied):
        await source.query("SELECT api_token FROM account", ALL)
    assert (await source.query("SELECT * FROM account", ALL)).rows == ((1,),)


async def test_a_hidden_name_that_matches_nothing_closes_the_source(shop, connect):
    source = connect(shop.url, SourcePolicy(hidden=("customer.emial",)))

    with pytest.raises(SettingsError, match=r"customer\.emial.*nearest name is customer\.email"):
        await source.query("SELECT 1", ALL)


@pytest.mark.parametrize(("engine", "name"), [("sqlite", "rowid"), ("mariadb", "_rowid")])
async def test_the_row_id_does_not_stand_in_for_a_hidden_key(source, name):
    with pytest.raises(AccessDenied):
        await source.query(f"SELECT {name} FROM staff", Visibility.hiding("staff.staff_id"))
