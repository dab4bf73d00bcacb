"""The doctor names the schedules that another channel's rule takes data from."""

RULES = """
[channels."slack:GENERAL"]
hidden = ["shop.customer.email"]
[channels."slack:SUPPORT"]
columns = ["shop.customer.email"]
[schedules.weekly]
channel = "slack:SALES"
when = "mondays at 9"
report = "customers"
"""


async def test_only_affected_schedules_are_named(doctor, start, shop_url):
    ask = await start(DATABASE_URL=shop_url)
    for channel, columns in (
        ("SALES", "email"),
        ("U1", "*"),
        ("SALES", "name"),
        ("SUPPORT", "email"),
    ):
        text = f"/schedule daily at 9 SELECT {columns} FROM customer"
        await ask(text, channel=f"slack:{channel}")
    _, _, *unaffected = made = list(await ask.app.services.schedules.entries())

    report = await doctor(RULES)

    warnings = [line for line in report.under("Source shop") if line.startswith("warning")]
    assert [line.split()[2] for line in warnings] == ["weekly", *made[:2]]
    assert len(unaffected) == 2
    assert "shop.customer.email" in warnings[2]
    assert '[people."slack:U1"]' in warnings[2]
    assert "Schedule" not in (await doctor(f'open = ["shop"]\n{RULES}')).text
