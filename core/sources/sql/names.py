"""Finds the table or column that a name stands for, among those in scope at its place."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlglot import exp

from core.sources.sql.catalog import Catalog, Origin
from core.sources.sql.parser import start_of
from core.types.errors import AccessDenied, ThreadqueryError, Unsupported
from core.types.schema import TableSchema
from core.types.secret_names import looks_secret

Origins = frozenset[Origin]
NOTHING: Origins = frozenset()
_NUMBERING = re.compile(r"([_:]\d+)+$")


class Output(NamedTuple):
    """A column that a query or a table offers, and the base columns behind it."""

    name: str
    origins: Origins


@dataclass
class TableUse:
    """One mention of a real table."""

    node: exp.Table
    table: TableSchema
    shown_whole: bool = False
    """A star or a whole row stands for its columns."""
    implicit: bool = False
    """Its columns are matched by name or by position, without being written."""


@dataclass(frozen=True)
class Relation:
    """What a table, a subquery or a table function offers to the query around it."""

    outputs: tuple[Output, ...] = ()
    filters: Origins = NOTHING
    """What decides which rows there are, and their order."""
    withheld: dict[str, Origin] = field(default_factory=dict)
    """Columns that it would have if they were not hidden."""
    spill: Origins | None = None
    """The origins of further columns, where there may be some whose names are unknown."""
    uses: tuple[TableUse, ...] = ()
    pending: bool = False
    """A WITH query that is in reach before it is resolved, as in its own recursive arm."""
    in_order: bool = True
    """False where the server merges, moves or drops some of `outputs`, as USING does."""

    @property
    def by_place(self) -> tuple[Origins, ...] | None:
        """The origins of the first column, the second and so on, if that is certain.

        Whatever matches columns by place asks here, and otherwise takes all origins for each.
        """
        if self.spill is not None or not self.in_order:
            return None
        return tuple(output.origins for output in self.outputs)

    @property
    def origins(self) -> Origins:
        return (self.spill or NOTHING).union(*(output.origins for output in self.outputs))

    def column(self, name: str) -> Origins | None:
        found = [output.origins for output in self.outputs if output.name == name]
        if not found:
            return None
        # The server numbers a repeated name, as in id_1, and that may take another column's name.
        stem = _NUMBERING.sub("", name)
        repeated = [output.origins for output in self.outputs if output.name == stem][1:]
        # A column whose name is unknown may have this one too.
        return (self.spill or NOTHING).union(*found, *repeated)

    def renamed(self, names: list[str]) -> "Relation":
        if not names:
            return self
        places = self.by_place
        if places is None or len(names) > len(places):
            outputs = tuple(Output(name, self.origins) for name in names)
            return replace(self, outputs=outputs, spill=self.origins if places is None else None)
        first = map(Output, names, places)
        return replace(self, outputs=(*first, *self.outputs[len(names) :]))


def side_by_side(relations: list[Relation]) -> Relation:
    spills = [relation.spill for relation in relations if relation.spill is not None]
    return Relation(
        outputs=tuple(output for relation in relations for output in relation.outputs),
        filters=NOTHING.union(*(relation.filters for relation in relations)),
        withheld={k: v for relation in relations for k, v in relation.withheld.items()},
        spill=NOTHING.union(*spills) if spills else None,
        uses=tuple(use for relation in relations for use in relation.uses),
        in_order=all(relation.in_order for relation in relations),
    )


def stacked(arms: list[Relation]) -> Relation:
    """The arms of a UNION or the like: names come from the first, values from all."""
    first, everything = arms[0], side_by_side(arms)
    aligned = everything.by_place is not None and len({len(arm.outputs) for arm in arms}) == 1
    origins = everything.origins
    outputs = tuple(
        Output(
            output.name,
            NOTHING.union(*(arm.outputs[place].origins for arm in arms)) if aligned else origins,
        )
        for place, output in enumerate(first.outputs)
    )
    return Relation(outputs, everything.filters, first.withheld, None if aligned else origins)


@dataclass
class Scope:
    """The names that are in reach at one place in a query."""

    outer: "Scope | None" = None
    ctes: dict[str, Relation] = field(default_factory=dict)
    sources: list[tuple[str, Relation]] = field(default_factory=list)
    aliases: Relation = field(default_factory=Relation)
    filters: set[Origin] = field(default_factory=set)
    in_order: bool = True
    """Whether a star gives every column of `sources`, one after the other."""

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def named(self, alias: str) -> list[Relation]:
        """Every source in reach under this name, the nearest first."""
        return [r for scope in self.outwards() for name, r in scope.sources if name == alias]

    def joined(self) -> Relation:
        return side_by_side([relation for _, relation in self.sources])


class UnknownTable(ThreadqueryError):
    """Its text is the name. The guard words the reply, since it knows what may be suggested."""


def denied(name: str) -> AccessDenied:
    return AccessDenied(f"{name} is hidden here. Leave it out, or ask an admin for access.")


def denied_secret(name: str, entry: str) -> AccessDenied:
    return AccessDenied(
        f"{name} is hidden here, because it looks like a secret. Leave it out, or ask an admin "
        f"to add {entry} to the source's `revealed`."
    )


class Names:
    """Looks names up, and keeps what it learns of the statement on the way."""

    def __init__(
        self,
        catalog: Catalog,
        hidden: Mapping[str, frozenset[str]],
        secrets: Collection[Origin] = (),
        closed: Mapping[str, str] | None = None,
    ) -> None:
        """`secrets` are those hidden columns that `revealed` would show.

        `closed` has the cause for each table that is hidden because of row rules.
        """
        self._closed = closed or {}
        self._secrets = secrets
        self._catalog = catalog
        self._engine = catalog.engine
        self._hidden = hidden
        self.uses: list[TableUse] = []
        self.read: set[Origin] = set()
        self.references: list[tuple[exp.Expr, Origins]] = []
        """Each column, whole row and subquery in an expression, and where its value is from."""
        self.rows: set[int] = set()
        """The ids of those that are whole rows."""
        self.proven: set[int] = set()
        """Where a name starts that can only be a column."""
        self.doubtful = False
        """Some name is not known to be a column, so the server may find something else for it."""

    def key(self, node: exp.Expr | None) -> str:
        return self._engine.key(node.name, bool(node.args.get("quoted"))) if node else ""

    def table(self, node: exp.Table) -> Relation:
        namespace, name = (self._spelling(node.args.get(part)) for part in ("db", "this"))
        table = self.find(namespace, name)
        written = ".".join(part.name for part in node.parts)
        if node.catalog and self.key(node.args["catalog"]) != self._engine.key(
            self._catalog.database
        ):
            raise Unsupported(f"{written} is outside this source. Use only its own tables.")
        if table is None:
            if written.lower() == self._engine.dummy_table and not node.this.quoted:
                return Relation()
            if self._engine.is_system_table(name) or not self._catalog.has_namespace(namespace):
                raise Unsupported(f"{written} is outside this source. Use only its own tables.")
            raise UnknownTable(written)
        hidden = self._hidden.get(table.name, frozenset())
        if cause := self._closed.get(table.name):
            raise AccessDenied(f"{written} is closed here: {cause}")
        if len(hidden) == len(table.columns):
            if all((table.name, column) in self._secrets for column in hidden):
                entry = table.name if table.kind == "view" else f"{table.name}.{min(hidden)}"
                raise denied_secret(written, entry)
            raise denied(written)
        use = TableUse(node, table)
        self.uses.append(use)
        key = self._engine.key
        return Relation(
            outputs=tuple(
                Output(key(column.name), frozenset({(table.name, column.name)}))
                for column in table.columns
                if column.name not in hidden
            ),
            withheld={key(name): (table.name, name) for name in hidden},
            uses=(use,),
        )

    def find(self, namespace: str, name: str) -> TableSchema | None:
        return self._catalog.find(namespace, name)

    def is_table(self, name: str) -> bool:
        return self._catalog.find("", name) is not None

    def require_unambiguous(self, cte: str, *, is_recursive: bool) -> None:
        table = self._catalog.find("", cte)
        is_guarded = table and (is_recursive or table.name in self._hidden)
        if self._engine.loose_cte_scope and (is_guarded or self._engine.is_system_table(cte)):
            raise Unsupported(
                f"the WITH name {cte} could be taken for a table. Rename the CTE, as to {cte}_rows."
            )

    def column(self, node: exp.Column, scope: Scope) -> Origins:
        if node.is_star:
            found = self._row(node, scope.named(self.key(node.args["table"])))
        else:
            found = self._qualified(node, scope) if node.table else self._bare(node, scope)
        found |= self._structs(node, scope)
        self.read |= found
        self.references.append((node, found))
        return found

    def constant(self, node: exp.Expr) -> Origins:
        """What any other part of an expression adds to its origins."""
        return NOTHING

    def whole(self, relations: list[Relation]) -> Relation:
        relation = side_by_side(relations)
        for use in relation.uses:
            use.shown_whole = True
        self.read |= relation.origins
        return replace(relation, uses=())

    def within(self, relation: Relation, name: str) -> Origins | None:
        if (found := relation.column(name)) is not None:
            self.read |= found
            return found
        if name in relation.withheld:
            dotted = ".".join(relation.withheld[name])
            is_secret = relation.withheld[name] in self._secrets
            raise denied_secret(dotted, dotted) if is_secret else denied(dotted)
        if name in self._engine.row_ids and len(relation.uses) == 1:
            table = relation.uses[0].table
            keys = table.primary_key
            if self._hidden.get(table.name, frozenset()).intersection(keys):
                raise denied(name)
            return frozenset((table.name, key) for key in keys)
        return None

    def _structs(self, node: exp.Column, scope: Scope) -> Origins:
        """The columns of which `a.b.c` may be a field."""
        parts = [self.key(part) for part in node.parts] if self._engine.struct_fields else []
        found = NOTHING
        for place, name in enumerate(parts[:-1]):
            if place:
                owners = scope.named(parts[place - 1])
            elif any(relation.column(parts[1]) is not None for relation in scope.named(name)):
                continue
            else:
                owners = [r for level in scope.outwards() for r in (level.joined(), level.aliases)]
            found = found.union(*(self.within(owner, name) or NOTHING for owner in owners))
        return found

    def _qualified(self, node: exp.Column, scope: Scope) -> Origins:
        name = self.key(node.this)
        candidates = scope.named(self.key(node.args["table"]))
        for relation in candidates:
            if (found := self.within(relation, name)) is not None:
                # The server's reach is narrower in places, so it may pick another source of
                # that name, or a table function that it has named itself.
                rivals = [*candidates, *scope.named("")]
                if all(r is relation or r.column(name) is not None for r in rivals):
                    self.proven.add(start_of(node.this))
                else:
                    self.doubtful = True
                return found
        return self._unknown(node, candidates)

    def _bare(self, node: exp.Column, scope: Scope) -> Origins:
        name = self.key(node.this)
        sorts = isinstance(node.parent, exp.Ordered) and node.parent.parent is not None
        if sorts and not node.find_ancestor(exp.Window) and scope.aliases.column(name) is not None:
            own = scope.joined().column(name) or NOTHING
            return own | (scope.aliases.column(name) or NOTHING)
        unnamed = NOTHING
        for level in scope.outwards():
            found = [self.within(relation, name) for _, relation in level.sources]
            if all(origins is None for origins in found):
                # A nearer column whose name is unknown would come first.
                unnamed = unnamed.union(*(r.spill or NOTHING for _, r in level.sources))
            found.append(level.aliases.column(name))
            if any(origins is not None for origins in found):
                return unnamed.union(*filter(None, found))
        if rows := scope.named(name):
            return unnamed | self._row(node, rows)
        return self._unknown(node, [r for level in scope.outwards() for _, r in level.sources])

    def _row(self, node: exp.Column, candidates: list[Relation]) -> Origins:
        self.rows.add(id(node))
        return self.whole(candidates[:1]).origins

    def _unknown(self, node: exp.Column, relations: list[Relation]) -> Origins:
        if re.fullmatch(self._engine.system_columns, node.name):
            raise Unsupported(f"{node.name} is about the server, not the data. Leave it out.")
        self.doubtful = True
        spills = [relation.spill for relation in relations if relation.spill is not None]
        # It may have been added since the catalog was read. In SQLite it may also be a string.
        quoted_text = self._engine.strings_as_names and node.this.args.get("quoted")
        if looks_secret(node.name) and not spills and not (quoted_text and not node.table):
            raise denied_secret(node.name, "it")
        return NOTHING.union(*spills)

    def _spelling(self, node: exp.Expr | None) -> str:
        return self.key(node) if self._engine.quotes_keep_case or not node else node.name
