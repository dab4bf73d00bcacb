"""A year of sales, in which one reseller's accounts stop buying in November 2026."""

import random
from datetime import date, timedelta

RESELLERS = ("Direct", "Fjord", "Mesa", "Kite", "Dune")
MONTH = {
    "sqlite": "strftime('%Y-%m', sold_on)",
    "mysql": "DATE_FORMAT(sold_on, '%Y-%m')",
}
_TABLES = (
    "CREATE TABLE reseller (id INTEGER PRIMARY KEY, name VARCHAR(20))",
    "CREATE TABLE account (id INTEGER PRIMARY KEY, region VARCHAR(9), tier VARCHAR(9), "
    "reseller_id INTEGER, FOREIGN KEY (reseller_id) REFERENCES reseller (id))",
    "CREATE TABLE sale (id INTEGER PRIMARY KEY, account_id INTEGER, sold_on DATE, "
    "amount DECIMAL(9, 2), refunded INTEGER, FOREIGN KEY (account_id) REFERENCES account (id))",
)


def by_month(dialect, measure="SUM(amount) AS revenue"):
    month = MONTH.get(dialect, "date_trunc('month', sold_on)")
    return f"SELECT {month} AS month, {measure} FROM sale GROUP BY 1 ORDER BY 1"


def fill_sales(database):
    """Fjord sells only in the north, where others sell too. In October, gold accounts refund."""
    chance = random.Random(7)
    accounts = [
        (
            n,
            "north" if n % 5 == 1 else chance.choice(["north", "south", "west"]),
            chance.choice(["gold", "plain", "trial"]),
            n % 5,
        )
        for n in range(100)
    ]
    sales = []
    for day in (date(2026, 1, 1) + timedelta(days=n) for n in range(358)):
        for account, _, tier, reseller in accounts:
            is_due = (day.day + account) % 28 == 0 and day.day <= 28
            if is_due and not (reseller == 1 and day.month >= 11):
                amount = round(100 + account + chance.uniform(-3, 3), 2)
                refunded = int(account % 17 == 0 or (tier == "gold" and day.month == 10))
                sales.append((len(sales), account, str(day), amount, refunded))
    rows = {"reseller": enumerate(RESELLERS), "account": accounts, "sale": sales}
    database.run(
        *_TABLES,
        *(f"INSERT INTO {name} VALUES {', '.join(map(str, own))}" for name, own in rows.items()),
    )
    return database
