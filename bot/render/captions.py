"""Wording that every surface shares."""

from core.cells import to_text
from core.formatting import column_for_people
from core.reply import Chart, File, Network, Query
from core.text import counted

SENT_PRIVATELY = "I sent you the answer privately, because it holds more than this channel may see."


def picture_caption(picture: Chart | Network) -> str:
    """What stands for a picture where there are none."""
    title = picture.title.strip()
    title += "." if title and title[-1] not in ".?!" else ""
    return " ".join(filter(None, [title, picture.description, picture.note]))


def chart_values(chart: Chart) -> list[list[str]]:
    """Each series' values for people. Series that come from one column are formatted as one."""
    if not chart.series_label:
        return [column_for_people(series.name, series.values) for series in chart.series]
    cells = [value for series in chart.series for value in series.values]
    shown = iter(column_for_people(chart.value_label, cells))
    return [[next(shown) for _ in series.values] for series in chart.series]


def file_caption(file: File) -> str:
    return f"{file.stem}.csv" if file.is_csv else f"In full, as files: {file.title}"


def query_caption(query: Query) -> str:
    """The line under a query, such as `sakila · 3 rows · 12 ms · verified`."""
    facts = [query.source]
    if query.row_count is not None:
        facts.append(counted(query.row_count, "row"))
    if query.seconds is not None:
        quick = query.seconds < 1
        facts.append(f"{query.seconds * 1000:.0f} ms" if quick else f"{query.seconds:.1f} s")
    facts += [f"{name} = {to_text(value)}" for name, value in query.parameters]
    if query.verified:
        facts.append("verified")
    return " · ".join(facts)
