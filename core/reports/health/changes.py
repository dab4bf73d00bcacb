"""What has changed in a source's tables since earlier health reports."""

import math
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import pairwise

from core.reports.health.findings import HealthFindings
from core.types.options import HealthOptions
from core.types.text import listed
from memory.records import TableState

Tables = dict[str, TableState]

_NAMED = 8
_BETWEEN_SIZES = timedelta(hours=20)
_FEWEST_SIZES, _SIZES_KEPT = 14, 60


def note_changes(
    findings: HealthFindings, source: str, old: Tables, new: Tables, options: HealthOptions
) -> None:
    if added := new.keys() - old.keys():
        findings.add("change", f"New in {source}: {_some(added)}.")
    if gone := old.keys() - new.keys():
        findings.add("problem", f"Gone from {source}: {_some(gone)}.")
    for name in (name for name in new if name in old):
        _note_columns(findings, f"{source}.{name}", old[name].columns, new[name].columns)
        if not _note_growth(findings, f"{source}.{name}", old[name], new[name], options):
            _note_rows(findings, f"{source}.{name}", old[name], new[name], options)


def with_sizes(old: Tables, new: Tables, now: datetime) -> Tables:
    """Adds today's exact counts to each table's history, unless that has them."""
    tables = {}
    for name, state in new.items():
        sizes = dict(old[name].sizes) if name in old else {}
        is_due = not sizes or now - max(sizes) >= _BETWEEN_SIZES
        if is_due and state.rows is not None and not state.is_estimate:
            sizes[now] = state.rows
        tables[name] = state.model_copy(update={"sizes": dict(list(sizes.items())[-_SIZES_KEPT:])})
    return tables


def _note_growth(
    findings: HealthFindings, table: str, old: TableState, new: TableState, options: HealthOptions
) -> bool:
    """False if there is too little history to judge by, or no new count."""
    if len(new.sizes) <= _FEWEST_SIZES or max(new.sizes) in old.sizes:
        return False
    start, day = min(new.sizes), timedelta(days=1)
    growth = {
        round((at - start) / day): (rows - earlier) / ((at - before) / day)
        for (before, earlier), (at, rows) in pairwise(new.sizes.items())
    }
    values = [growth.get(n, math.nan) for n in range(max(growth) + 1)]
    if len(set(growth.values())) == 1:
        return True
    # Here, since it loads numpy and scipy.
    from core.reports.unusual import judge

    last = judge(values, [7])[-1]
    if last.is_unusual and abs(last.value - last.expected) >= options.change_rows:
        findings.add(
            "problem",
            f"{table} changed by {last.value:+,.0f} rows a day, where I expected "
            f"{last.low:+,.0f} to {last.high:+,.0f}.",
        )
    return last.is_judged


def _note_columns(
    findings: HealthFindings, table: str, old: dict[str, str], new: dict[str, str]
) -> None:
    if added := new.keys() - old.keys():
        findings.add("change", f"New in {table}: {_some(added)}.")
    if gone := old.keys() - new.keys():
        findings.add("problem", f"Gone from {table}: {_some(gone)}.")
    for name in (name for name in new if name in old and old[name] != new[name]):
        was, now = old[name] or "untyped", new[name] or "untyped"
        findings.add("change", f"{table}.{name} changed from {was} to {now}.")


def _note_rows(
    findings: HealthFindings, table: str, old: TableState, new: TableState, options: HealthOptions
) -> None:
    if old.rows is None or new.rows is None or old.rows == new.rows:
        return
    change = new.rows - old.rows
    if abs(change) < options.change_rows and new.rows:
        return
    percent = 100 * abs(change) / old.rows if old.rows else float("inf")
    # A server's estimate wanders by itself.
    slack = 3 if old.is_estimate or new.is_estimate else 1
    if percent >= (options.jump_percent if change > 0 else min(90, options.drop_percent * slack)):
        was, now = (f"{'about ' * s.is_estimate}{s.rows:,}" for s in (old, new))
        share = f" ({'+' if change > 0 else '−'}{percent:,.0f}%)" if old.rows else ""
        verb = "jumped" if change > 0 else "dropped"
        findings.add("problem", f"{table} {verb} from {was} to {now} rows{share}.")


def with_staleness(
    findings: HealthFindings,
    source: str,
    old: Tables,
    new: Tables,
    options: HealthOptions,
    now: datetime,
) -> Tables:
    """A table that was never seen fresh may be a list that seldom changes, so it is only named."""
    expected = expected_fresh(source, options)
    quiet, tables = [], {}
    for name, state in new.items():
        hours = expected.pop(name.casefold(), None)
        was_fresh = name in old and old[name].was_fresh
        key = f"stale {source}.{name}"
        if state.newest is None:
            if hours:
                findings.check(
                    key, f"I found no newest row in {source}.{name} (health.fresh_hours)."
                )
        elif now - state.newest <= timedelta(hours=hours or options.stale_days * 24):
            findings.check(key, "")
            was_fresh = True
        elif hours or was_fresh:
            newest = f"{state.newest:%Y-%m-%d %H:%M}".removesuffix(" 23:59")
            findings.check(key, f"{source}.{name} is stale: its newest row is from {newest}.")
        else:
            quiet.append(name)
        tables[name] = state.model_copy(update={"was_fresh": was_fresh})
    if quiet:
        days = f"{options.stale_days:g} days"
        findings.add(
            "note", f"Stale or static in {source}, with no row for {days}: {_some(quiet)}."
        )
    return tables


def expected_fresh(source: str, options: HealthOptions) -> dict[str, float]:
    return {
        path.partition(".")[2].casefold(): hours
        for path, hours in options.fresh_hours.items()
        if path.partition(".")[0] == source
    }


def _some(names: Iterable[str]) -> str:
    return listed(sorted(names), _NAMED)
