"""Puts hidden columns, other people's rows and secret values out of the server's reach.

Wherever a query could get at a hidden column without naming it, its table is replaced by a
subquery of the visible columns. Stars, whole rows and joins then work as usual, and a slip in
resolving a name ends in "no such column", never in a leak. The same subquery masks the secrets
among a column's values. A table with row rules is replaced at every mention.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence

from sqlglot import exp

from core.sources.masking import MASK, VALUE_FOLLOWS
from core.sources.source import RowLimit, Vetted
from core.sources.sql.catalog import Catalog, Origin
from core.sources.sql.engine import Engine
from core.sources.sql.guard.edits import Edit, edited, replacement, span_of_name, token_of
from core.sources.sql.lexer import Token, with_neighbours
from core.sources.sql.names import Names, TableUse
from core.sources.sql.parser import start_of
from core.sources.sql.quoting import quote, string
from core.sources.sql.secrets import kind_of
from core.sources.sql.visible import VisibleCatalog
from core.types.schema import Column
from core.types.secret_names import SECRET_HINT, SECRET_NAME, SECRET_NUMBER_NAME, SECRET_SETTING
from core.types.text import fold

_JSON_MASK = f'"{MASK}"'

_DEEPEST_SECRET = 8

_STRING = r'"(?:[^"\\]|\\.)*"'


def _nested(depth: int) -> str:
    inner = f"|{_nested(depth - 1)}" if depth > 1 else ""
    return rf'[\[{{](?:[^"\[\]{{}}]|{_STRING}{inner})*[\]}}]'


_JSON_SECRETS = (
    f'("{SECRET_NAME}"{VALUE_FOLLOWS})(?:{_STRING}|{_nested(_DEEPEST_SECRET)})',
    f'("{SECRET_NUMBER_NAME}"{VALUE_FOLLOWS})-?[0-9][0-9.e+-]*',
)


def redacted(
    column: Column, keys: Sequence[Column], json_hint: str, collation: str, engine: Engine
) -> str:
    """An item for a SELECT. It compares and sorts as the column does.

    `keys` are the columns that name a row's setting. With `json_hint`, the JSON in values
    that match it is masked as well.
    """
    regexes, name, kind = engine.regexes, quote(column.name, engine.name), kind_of(column)

    def matches(text: str, pattern: str) -> str:
        return regexes.matches.format(text=text, pattern=_literal(pattern, engine))

    def hints(text: str, pattern: str) -> str:
        form = regexes.hints or regexes.matches
        return form.format(text=text, pattern=_literal(pattern, engine))

    masks = {
        "number": "NULL",
        "array": engine.empty_array,
        "json": _cast(string(_JSON_MASK, engine.name), column, engine.masked_casts),
    }
    cases = [f"WHEN {name} IS NULL THEN {name}"]
    for key in keys:
        label = _cast(quote(key.name, engine.name), key, engine.as_text)
        name_of_secret = SECRET_NUMBER_NAME if kind == "number" else SECRET_SETTING
        is_secret = f"{hints(label, SECRET_HINT)} AND {matches(label, f'^{name_of_secret}$')}"
        cases.append(f"WHEN {is_secret} THEN {masks.get(kind, string(MASK, engine.name))}")
    if json_hint:
        text = masked = _cast(name, column, engine.as_text)
        for pattern in _JSON_SECRETS:
            literal = _literal(pattern, engine)
            masked = regexes.replaced.format(text=masked, pattern=literal, mask=_JSON_MASK)
        masked = _cast(masked, column, engine.masked_casts)
        cases.append(f"WHEN NOT ({hints(text, json_hint)}) THEN {name}")
        cases.append(f"WHEN {hints(text, SECRET_HINT)} THEN {masked}")
    value = _cast(f"CASE {' '.join(cases)} ELSE {name} END", column, engine.restoring_casts)
    return f"{value}{f' COLLATE {collation}' if collation else ''} AS {name}"


def _cast(value: str, column: Column, casts: Mapping[str, str]) -> str:
    fitting = (form for start, form in casts.items() if re.match(start, column.type.lower()))
    return next(fitting, "{value}").format(value=value, type=column.type)


def _literal(pattern: str, engine: Engine) -> str:
    """In ASCII, which every encoding has, and with both cases, which not every locale knows."""
    character = engine.regexes.character

    def spelled(found: re.Match[str]) -> str:
        if found[0].isascii():
            return found[0]
        cases = {found[0], found[0].upper()}
        letters = {letter for case in cases for letter in case.strip("[]")}
        return (
            f"[{''.join(c if c.isascii() else character.format(ord(c)) for c in sorted(letters))}]"
        )

    return string("(?i)" + re.sub(r"\[\w+\]|[^\x00-\x7f]", spelled, pattern), engine.name)


def mask(
    text: str,
    tokens: list[Token],
    names: Names,
    catalog: Catalog,
    visible: VisibleCatalog,
    opened: Mapping[Origin, str],
) -> Vetted:
    """`opened` are the columns whose JSON the query could take apart."""
    engine = catalog.engine
    mentioned = _mentioned(tokens, engine)
    rows = _possible_rows(tokens, names.uses, engine)
    at = {token.start: token for token in tokens}
    edits: list[Edit] = []
    withheld: set[str] = set()
    for use in names.uses:
        table = use.table.name
        hidden = visible.hidden.get(table, frozenset())
        if use.shown_whole:
            withheld.update(f"{table}.{column}" for column in hidden)
        is_whole = use.shown_whole or use.implicit or _loose(use.node.alias_or_name, engine) in rows
        in_reach = {
            c.name for c in use.table.columns if is_whole or _loose(c.name, engine) in mentioned
        }
        redactions = _redactions(use, in_reach - hidden, catalog, visible, opened)
        row_filter = visible.rows.by_table.get(table)
        if row_filter or redactions or (hidden and names.doubtful) or hidden & in_reach:
            columns = [c.name for c in use.table.columns if c.name not in hidden]
            if row_filter and not names.doubtful:
                # The server cannot prune this subquery's columns by itself.
                columns = [name for name in columns if name in in_reach] or columns[:1]
            items = [redactions.get(name, quote(name, engine.name)) for name in columns]
            if not (hidden or is_whole):
                items += sorted(engine.row_ids & mentioned - {engine.key(name) for name in columns})
            subquery = f"SELECT {', '.join(items)} FROM {text[span_of_name(use, at)]}"
            if row_filter:
                subquery += f" WHERE {row_filter.condition} {engine.barrier}"
            edits += replacement(use, subquery, names, at)
            if engine.groups_by_key:
                # PostgreSQL cannot group by `json`, so only what the query can use is added.
                used = [quote(name, engine.name) for name in columns if name in in_reach]
                edits += _wider_grouping(use, used, names, at)
    return Vetted(edited(text, edits), frozenset(withheld), _limits(names, visible))


def _limits(names: Names, visible: VisibleCatalog) -> tuple[RowLimit, ...]:
    limits = []
    for table in sorted({use.table.name for use in names.uses} & visible.rows.by_table.keys()):
        row_filter = visible.rows.by_table[table]
        digest = hashlib.sha256(repr((row_filter.condition, row_filter.written)).encode())
        is_secret = any(
            column in visible.hidden.get(owner, ()) for owner, column in row_filter.origins
        )
        limits.append(
            RowLimit(table, digest.hexdigest()[:16], "" if is_secret else row_filter.written)
        )
    return tuple(limits)


def _redactions(
    use: TableUse,
    in_reach: set[str],
    catalog: Catalog,
    visible: VisibleCatalog,
    opened: Mapping[Origin, str],
) -> dict[str, str]:
    """The items that take the place of those columns which may hold secrets."""
    found = {}
    for column in use.table.columns:
        origin = (use.table.name, column.name)
        key_names = visible.secrets.keyed.get(origin, ())
        keys = [c for c in use.table.columns if c.name in key_names] if key_names else []
        json_hint = opened.get(origin, "") if kind_of(column) in ("json", "text") else ""
        if column.name in in_reach and (keys or json_hint):
            collation = catalog.collations.get(origin, "")
            found[column.name] = redacted(column, keys, json_hint, collation, catalog.engine)
    return found


def _loose(name: str, engine: Engine) -> str:
    """Equal for any two names that some server or collation might confuse."""
    return fold(engine.key(name).upper())


def _mentioned(tokens: list[Token], engine: Engine) -> set[str]:
    return {
        _loose(token.unquoted, engine)
        for token in tokens
        if token.is_name or (engine.strings_as_names and token.kind == "string")
    }


def _possible_rows(tokens: list[Token], uses: list[TableUse], engine: Engine) -> set[str]:
    """Names that stand alone or before a star, other than where a table is introduced."""
    introduced = {start_of(name) for use in uses for name in (use.node.this, _label(use))}
    stars = {token.start for _, token, after in with_neighbours(tokens) if after.keyword == "*"}
    return {
        _loose(token.unquoted, engine)
        for _, token, after in with_neighbours(tokens)
        if (token.is_name or after.keyword == ".")
        and token.start not in introduced
        and (after.keyword != "." or after.start in stars)
    }


def _label(use: TableUse) -> exp.Expr:
    alias = use.node.args.get("alias")
    label: exp.Expr = alias.this if alias and alias.this else use.node.this
    return label


def _wider_grouping(
    use: TableUse, columns: list[str], names: Names, at: Mapping[int, Token]
) -> Iterator[Edit]:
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
        end = token_of(terms[use.table.primary_key[0]].this, at).end
        yield Edit(end, end, "".join(f", {token_of(label, at).text}.{name}" for name in columns))
