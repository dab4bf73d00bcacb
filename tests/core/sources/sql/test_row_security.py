"""PostgreSQL's row-level security gives fewer rows and no error, so the result must say it."""

import pytest

from core.types.visibility import Visibility
from tests.support.harness import text_of

pytestmark = pytest.mark.parametrize("engine", ["postgres"])


@pytest.fixture
def reader(database):
    role = database.name
    database.run(
        "CREATE TABLE invoice (id int); CREATE TABLE plan (id int)",
        "INSERT INTO invoice VALUES (1), (2); ALTER TABLE invoice ENABLE ROW LEVEL SECURITY",
        "CREATE VIEW as_owner AS SELECT * FROM invoice",
        "CREATE VIEW as_reader WITH (security_invoker) AS SELECT * FROM invoice",
        f"CREATE ROLE {role} LOGIN PASSWORD 'for-tests'",
        f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}",
    )
    yield database.url_with(username=role, password="for-tests")
    database.run(f"DROP OWNED BY {role}", f"DROP ROLE {role}")


async def test_only_a_query_that_a_policy_filters_is_marked(database, reader, connect):
    source = connect(reader)

    async def filtered(table):
        return (await source.query(f"SELECT count(*) FROM {table}", Visibility())).filtered_tables

    assert await filtered("invoice") == await filtered("as_reader") == ("invoice",)
    assert await filtered("plan") == await filtered("as_owner") == ()
    database.run("CREATE POLICY few ON invoice USING (id = 1)")
    assert await filtered("invoice") == ("invoice",)
    database.run("CREATE POLICY every_row ON invoice FOR SELECT USING (true)")
    assert await filtered("invoice") == ()


async def test_the_reply_says_so_and_a_watch_is_not_made_calm(reader, start):
    ask = await start(DATABASE_URL=reader)
    assert "row-level security" in text_of(await ask("/query SELECT count(*) FROM invoice"))
    watch = await ask("/watch SELECT count(*) FROM invoice above 1")
    assert "row-level security" in text_of(watch)
