"""Time and peak memory to load a table of 1,000,000 rows in each form, and to query it."""

import asyncio
import random
import resource
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import duckdb
import xlsxwriter

from bot.app.settings import load_settings
from bot.app.wiring import open_app
from core.types.request import Request

ROWS = 1_000_000
HEADER = ["Order", "Day", "Customer", "Region", "Product", "Units", "Amount", "Share"]


def rows():
    chance = random.Random(1)
    for n in range(ROWS):
        day = date(2024, 1, 1) + timedelta(days=chance.randrange(1_000))
        names = f"Customer {chance.randrange(50_000)}", chance.choice("NESW"), f"P-{n % 900}"
        yield n, day, *names, chance.randrange(20), chance.randrange(10**7) / 100, n % 100 / 100


def german(row):
    amount = f"{row[6]:_.2f} €".replace(".", ",").replace("_", ".")
    return row[0], f"{row[1]:%d.%m.%Y}", *row[2:6], amount, f"{row[7]:.0%}"


def write_files(folder: Path) -> None:
    for name, mark, encoding, form in [
        ("clean", ",", "utf-8", tuple),
        ("german", ";", "cp1252", german),
    ]:
        with (folder / f"{name}.csv").open("w", encoding=encoding) as file:
            file.write(mark.join(HEADER) + "\n")
            file.writelines(mark.join(map(str, form(row))) + "\n" for row in rows())
    duckdb.read_csv(str(folder / "clean.csv")).write_parquet(str(folder / "columns.parquet"))
    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd"}
    with xlsxwriter.Workbook(folder / "book.xlsx", options) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        for number, row in enumerate(rows(), start=1):
            sheet.write_row(number, 0, row)


async def measure(folder: Path) -> None:
    variables = {"THREADQUERY_HOME": str(folder / "home"), "EMBEDDING_MODEL": "none"}
    async with open_app(load_settings(variables, folder)) as app:

        async def timed(text, place):
            started = time.perf_counter()
            request = Request(text=text, channel=place, user=place, operator=True)
            answer = await app.assistant.answer(request)
            assert not answer.run.error, answer.run.error
            return answer, time.perf_counter() - started

        for name in ("columns.parquet", "clean.csv", "german.csv", "book.xlsx"):
            path = folder / name
            _, loading = await timed(f"/ingest {path}", f"terminal:{name}")
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
            query = f"/query --source files SELECT COUNT(*), SUM(Amount) FROM {path.stem}"
            answer, first = await timed(query, f"terminal:{name}")
            print(
                f"{name}, {path.stat().st_size / 1e6:.0f} MB: {loading:.1f} s, largest child so far "
                f"{peak} MB; first query {first:.1f} s: {answer.results[0][1].rows}"
            )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder))
        asyncio.run(measure(Path(folder)))


if __name__ == "__main__":
    main()
