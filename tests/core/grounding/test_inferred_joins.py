import pytest

from core.grounding.inferred_joins import inferred_links
from core.grounding.schema_text import link_text
from core.types.schema import Column, Schema, TableSchema
from core.types.visibility import Visibility


def table(text):
    """`name *key column column:type`; columns are integers unless they say otherwise."""
    name, *columns = text.split()
    parts = [column.lstrip("*").partition(":") for column in columns]
    return TableSchema(
        name,
        tuple(Column(column, kind or "int") for column, _, kind in parts),
        primary_key=tuple(p[0] for p, c in zip(parts, columns, strict=True) if c[0] == "*"),
    )


def joins(tables):
    schema = Schema("sqlite", tuple(map(table, tables.split(", "))))
    return [link_text(link, schema) for link in inferred_links(schema)]


@pytest.mark.parametrize(
    ("tables", "join"),
    [
        ("companies *id, deal company_id", "deal.company_id = companies.id"),
        ("addresses id, home address_id", "home.address_id = addresses.id"),
        ("statuses *id, job status_id", "job.status_id = statuses.id"),
        ("Users *UserID, Post userid", "Post.userid = Users.UserID"),
        ("dim_day *day_key, fact_sale day_key", "fact_sale.day_key = dim_day.day_key"),
        ("address *id, sale billing_address_id", "sale.billing_address_id = address.id"),
        ("client *cust_no, bill cust_no", "bill.cust_no = client.cust_no"),
        ("folder *id parent_id", "folder.parent_id = folder.id"),
        ("crm_user *id, user *id, crm_call user_id", "crm_call.user_id = crm_user.id"),
        ("paper pid, wrote pid", "wrote.pid = paper.pid"),
        (
            "crm_customers *id, crm_leads *id, crm_notes *id, sales_orders customer_id",
            "sales_orders.customer_id = crm_customers.id",
        ),
    ],
)
def test_a_plain_pointer_is_joined(tables, join):
    assert joins(tables) == [join]


@pytest.mark.parametrize(
    "tables",
    [
        "cat *id name:text, dog *id name:text",
        "customer *id, charge customer_id:text",
        "customer *id:text, charge stripe_customer_id:text",
        "customer *id, charge external_customer_id",
        "customer *id, customers *id, charge customer_id",
        "accounting *id, charge account_id",
        "room *id, booking room_number",
        "phone *id, person phone_no",
        "price *price_id *day, sale price_id",
        "paper pid, person pid, wrote pid",
        "crm_customers *id, sales_orders customer_id",
        "film *id, film_note *id, film_role *id, film_text *id, staff role_id",
        "a_user *id, a_x *id, a_y *id, b_user *id, b_x *id, b_y *id, visit user_id",
    ],
)
def test_a_doubtful_one_is_not(tables):
    assert joins(tables) == []


async def test_three_hundred_tables_without_foreign_keys(grounder, database):
    names = [f"{a}{b}{c}thing" for a in "bcdfghjklm" for b in "aeiou" for c in "bdglmn"]
    parents = {name: names[number // 2] for number, name in enumerate(names) if number}
    tables = [f"CREATE TABLE {a} (id INTEGER PRIMARY KEY, {b}_id INT);" for a, b in parents.items()]
    url = database(f"BEGIN; CREATE TABLE {names[0]} (id INTEGER); {''.join(tables)} COMMIT;")
    made = grounder(url)
    links = (await made.schema(Visibility())).links
    assert {(k.start, k.end) for k in links} == set(parents.items())
    assert all(link.inferred for link in links)
    found = await made.ground(f"{names[299]} by {names[74]}", Visibility())
    assert set(found.tables) == {names[299], names[149], names[74]}
