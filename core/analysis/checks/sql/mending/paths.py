"""The one way to join two tables, where there is one.

A path that follows foreign keys, or crosses a table that refers to both its neighbours, relates
rows that belong together. One that climbs to a parent and down to another child (from a customer
to a shop, and on to that shop's stock) only relates rows that share the parent. Such a detour is
never taken, however short, unless one of the two children is a bridge table. Of the other paths
the shortest wins. A tie is settled by the question's words or not at all, and so is a path one
step longer through a table that the question names.
"""

from collections.abc import Collection

from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.reading.keys import Keys, Origin, Step
from core.analysis.words import stems, words

Path = tuple[Step, ...]
_MAX_STEPS = 6
_MAX_PATHS = 5_000


def paths(
    keys: Keys, starts: Collection[str], goals: Collection[str], avoid: Collection[str] = ()
) -> list[Path]:
    """The shortest paths without a detour, followed by those one step longer."""
    found: list[Path] = []
    frontier: list[Path] = [(s,) for name in starts for s in keys.steps[name]]
    frontier = [path for path in frontier if path[0].target not in starts]
    for _ in range(_MAX_STEPS):
        last_round = bool(found)
        found += [path for path in frontier if path[-1].target in goals]
        if last_round:
            break
        frontier = [
            (*path, step)
            for path in frontier
            if path[-1].target not in goals and path[-1].target not in avoid
            for step in keys.steps[path[-1].target]
            if step.target not in starts
            and all(step.target != taken.target for taken in path)
            and not _is_detour(keys, path[-1], step)
        ]
        if len(frontier) > _MAX_PATHS:
            break
    return found


def only_path(
    case: Case, starts: Collection[str], goals: Collection[str], avoid: Collection[str] = ()
) -> Path | None:
    found = paths(case.statement.keys, starts, goals, avoid)
    shortest = [path for path in found if len(path) == len(found[0])]
    if len(shortest) > 1:
        shortest = _settle(case, shortest)
    if len(shortest) != 1 or _may_have_shortcut(case.statement.keys, shortest[0]):
        return None
    rivals = [path for path in found if len(path) > len(shortest[0])]
    elsewhere = {name for path in rivals for name in _through(path)} - _through(shortest[0])
    return None if any(map(case.mentions, elsewhere)) else shortest[0]


def multiplies(keys: Keys, path: Path) -> bool:
    """Whether a row at the start can meet one row at the end more than once, or many rows."""
    return any(not step.up and not keys.is_bridge(step.target) for step in path)


def _may_have_shortcut(keys: Keys, path: Path) -> bool:
    """An optional link reaches only some rows, and an id that links nowhere may be the real way."""
    outward = [path[0]] if path[0].up else []
    outward += [] if path[-1].up else [path[-1]]
    for link in (step.link for step in outward if len(path) > 1):
        table = keys.schema.by_name[link.start]
        optional = any(c.nullable for c in table.columns if c.name in link.start_columns)
        ids = [Origin(table, c) for c in table.columns if words(c.name)[-1:] == ["id"]]
        if optional and not all(map(keys.is_key, ids)):
            return True
    return False


def _is_detour(keys: Keys, before: Step, after: Step) -> bool:
    peak = before.up and not after.up
    return peak and not (keys.is_bridge(before.source) or keys.is_bridge(after.target))


def _through(path: Path) -> set[str]:
    return {step.target for step in path[:-1]}


def _settle(case: Case, tied: list[Path]) -> list[Path]:
    if len({path[0].source for path in tied}) > 1:
        return tied
    marks = [_marks(path) for path in tied]
    common = set.intersection(*marks)
    named = [p for p, own in zip(tied, marks, strict=True) if (own - common) & case.asked]
    # Of `language_id` and `original_language_id`, the first is meant unless the role is named.
    return named or [p for p, own in zip(tied, marks, strict=True) if own == common]


def _marks(path: Path) -> set[str]:
    """The words of a path's tables and foreign keys."""
    names = [name for step in path for name in (step.target, *step.link.start_columns)]
    return {term for name in (path[0].source, *names) for term in stems(name)}
