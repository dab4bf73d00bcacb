from tests.support.harness import rows_of, text_of


async def test_runs_name_the_asker_and_the_place_as_the_reader_knows_them(start, shop_url):
    ask = await start('admins = ["slack:U1"]', DATABASE_URL=shop_url)
    await ask("/forget", user="slack:U2", channel="slack:U2")
    await ask("/forget", user="slack:U2", channel="slack:C2")
    own = await ask("/forget")
    assert "Asked by you in this channel" in text_of(await ask(f"/runs {own.run.id}"))
    assert [(row[2], row[4]) for row in rows_of(await ask("/runs all"))] == [
        *[("slack:U1", "slack:C1")] * 2,
        ("slack:U2", "slack:C2"),
        ("slack:U2", "a direct message"),
    ]
