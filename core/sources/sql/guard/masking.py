"""Puts hidden columns and secret values out of the server's reach.

Wherever a query could get at one without naming it, its table is replaced by a subquery of
the visible columns. Stars, whole rows and joins then work as usual, and a slip in resolving a
name ends in "no such column", never in a leak. The same subquery masks the secrets among a
column's values. All other text stays as it was written.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sqlglot import exp

from core.errors import Unsupported
from core.sources.source import Vetted
from core.sources.sql.catalog.catalog import Catalog, Origin
from core.sources.sql.catalog.secrets import kind_of
from core.sources.sql.catalog.sight import Sight
from core.sources.sql.dialects import Rules
from core.sources.sql.guard.redaction import redacted
from core.sources.sql.lexer import Token, with_neighbours
from core.sources.sql.names import Names
from core.sources.sql.parser import start_of
from core.sources.sql.quoting import quote
from core.sources.sql.scopes import TableUse
from core.text import fold


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def mask(
    text: str,
    tokens: list[Token],
    names: Names,
    catalog: Catalog,
    sight: Sight,
    opened: set[Origin],
) -> Vetted:
    """`opened` are the columns whose JSON the query could take apart."""
    rules = catalog.rules
    mentioned = _mentioned(tokens, rules)
    rows = _possible_rows(tokens, names.uses, rules)
    at = {token.start: token for token in tokens}
    edits: list[_Edit] = []
    withheld: set[str] = set()
    for use in names.uses:
        table = use.table.name
        hidden = sight.hidden.get(table, frozenset())
        if use.shown_whole:
            withheld.update(f"{table}.{column}" for column in hidden)
        is_whole = use.shown_whole or use.implicit or _loose(use.node.alias_or_name, rules) in rows
        in_reach = {
            c.name for c in use.table.columns if is_whole or _loose(c.name, rules) in mentioned
        }
        redactions = _redactions(use, in_reach - hidden, catalog, sight, opened)
        if redactions or (hidden and names.doubtful) or hidden & in_reach:
            columns = [c.name for c in use.table.columns if c.name not in hidden]
            quoted = [quote(name, rules.name) for name in columns]
            items = [
                redactions.get(name, plain) for name, plain in zip(columns, quoted, strict=True)
            ]
            if not (hidden or is_whole):
                items += sorted(rules.row_ids & mentioned - {rules.key(name) for name in columns})
            edits += _replacement(use, items, text, at)
            if rules.groups_by_key:
                # PostgreSQL cannot group by `json`, so only what the query can use is added.
                used = [quote(name, rules.name) for name in columns if name in in_reach]
                edits += _wider_grouping(use, used, names, at)
    for edit in sorted(edits, reverse=True):
        text = text[: edit.start] + edit.text + text[edit.end :]
    return Vetted(text, frozenset(withheld))


def _redactions(
    use: TableUse, in_reach: set[str], catalog: Catalog, sight: Sight, opened: set[Origin]
) -> dict[str, str]:
    """The items that take the place of those columns which may hold secrets."""
    found = {}
    for column in use.table.columns:
        origin = (use.table.name, column.name)
        keys = sight.secrets.keyed.get(origin, ())
        is_opened = origin in opened and kind_of(column) in ("json", "text")
        if column.name in in_reach and (keys or is_opened):
            collation = catalog.collations.get(origin, "")
            found[column.name] = redacted(column, keys, is_opened, collation, catalog.rules)
    return found


def _loose(name: str, rules: Rules) -> str:
    """Equal for any two names that some server or collation might confuse."""
    return fold(rules.key(name).upper())


def _mentioned(tokens: list[Token], rules: Rules) -> set[str]:
    return {
        _loose(token.unquoted, rules)
        for token in tokens
        if token.is_name or (rules.strings_as_names and token.kind == "string")
    }


def _possible_rows(tokens: list[Token], uses: list[TableUse], rules: Rules) -> set[str]:
    """Names that stand alone or before a star, other than where a table is introduced."""
    introduced = {start_of(name) for use in uses for name in (use.node.this, _label(use))}
    stars = {token.start for _, token, after in with_neighbours(tokens) if after.keyword == "*"}
    return {
        _loose(token.unquoted, rules)
        for _, token, after in with_neighbours(tokens)
        if (token.is_name or after.keyword == ".")
        and token.start not in introduced
        and (after.keyword != "." or after.start in stars)
    }


def _label(use: TableUse) -> exp.Expr:
    alias = use.node.args.get("alias")
    label: exp.Expr = alias.this if alias and alias.this else use.node.this
    return label


def _token(node: exp.Expr, at: Mapping[int, Token]) -> Token:
    if start_of(node) not in at:
        raise Unsupported(f"the name {node.name} is written in an unusual way. Write it plainly.")
    return at[start_of(node)]


def _replacement(
    use: TableUse, columns: list[str], text: str, at: Mapping[int, Token]
) -> Iterator[_Edit]:
    first, last = _token(use.node.parts[0], at), _token(use.node.this, at)
    subquery = f"(SELECT {', '.join(columns)} FROM {text[first.start : last.end]})"
    yield _Edit(
        first.start, last.end, subquery if use.node.alias else f"{subquery} AS {last.text} "
    )


def _wider_grouping(
    use: TableUse, columns: list[str], names: Names, at: Mapping[int, Token]
) -> Iterator[_Edit]:
    """A subquery has no primary key, so grouping by that key must spell out what it covers."""
    select = use.node.find_ancestor(exp.Select)
    group = select.args.get("group") if select else None
    if not group or not use.table.primary_key or use.node.alias_column_names:
        return
    label = _label(use)
    terms = {
        names.key(term.this): term
        for term in group.expressions
        if isinstance(term, exp.Column)
        and names.key(term.args.get("table") or label) == names.key(label)
    }
    if all(key in terms for key in use.table.primary_key):
        end = _token(terms[use.table.primary_key[0]].this, at).end
        yield _Edit(end, end, "".join(f", {_token(label, at).text}.{name}" for name in columns))
