"""The grammar of clauses. It knows those that read, so anything else fails to parse."""

from __future__ import annotations

from core.sources.cypher import syntax
from core.sources.cypher.expression_parser import ExpressionParser
from core.sources.cypher.syntax import Clause, Expression, ReadQuery, Variable
from core.sources.cypher.tokens import CypherToken
from core.types.errors import Refused, Unsupported

_PAGING = ("SKIP", "OFFSET", "LIMIT")
_CLAUSE_WORDS = ("MATCH", "OPTIONAL", "UNWIND", "WITH", "RETURN", "CALL", "ORDER", *_PAGING)


class Parser(ExpressionParser):
    """Its errors hold a bare cause, for the guard to make a sentence of.

    Nesting beyond the limit raises RecursionError.
    """

    def __init__(self, tokens: list[CypherToken], depth_limit: int) -> None:
        super().__init__(tokens, depth_limit)
        self.procedures: list[str] = []

    def statement(self) -> ReadQuery:
        # What follows a prefix or a semicolon is read first: a write there must be named as one.
        prefix = self._prefix()
        queries = [self._query()]
        while self.take(";"):
            if self.peek().kind != "end" and not self.at(";"):
                queries.append(self._query())
        if self.peek().kind != "end":
            raise self.unexpected("a clause such as MATCH or RETURN")
        if len(queries) > 1:
            raise Unsupported("it holds several statements. Send one at a time")
        if prefix:
            raise Unsupported(f"{prefix} is not supported. Leave it out")
        return queries[0]

    def subquery(self) -> ReadQuery:
        self.expect("{")
        if self.at("(") or self.peek(1).key == "=":
            query = ReadQuery(((self._match(),),))
        else:
            query = self._query()
        self.expect("}")
        return query

    def _prefix(self) -> str:
        prefix = ""
        while word := self.take("EXPLAIN", "PROFILE", "CYPHER"):
            prefix = word
            if self.peek().kind == "number":
                self.advance()
            while self.path_variable():
                self.advance()
        return prefix

    def _query(self) -> ReadQuery:
        branches = [self._branch()]
        while self.take("UNION"):
            self.take("ALL", "DISTINCT")
            branches.append(self._branch())
        return ReadQuery(tuple(branches))

    def _branch(self) -> tuple[Clause, ...]:
        clauses = [self._clause()]
        while self.at(*_CLAUSE_WORDS):
            clauses.append(self._clause())
        self.take("FINISH")
        return tuple(clauses)

    def _clause(self) -> Clause:
        if self.take("OPTIONAL") and not self.at("MATCH", "CALL"):
            raise self.unexpected("MATCH")
        if self.take("MATCH"):
            return self._match()
        if self.take("CALL"):
            return self._subquery_call() if self.at("(", "{") else self._procedure_call()
        if self.take("UNWIND"):
            source = self.expression()
            self.expect("AS")
            return syntax.Unwind(source, self.name())
        if keyword := self.take("WITH", "RETURN"):
            self.take("DISTINCT")
            star = bool(self.take("*"))
            items = self.separated(self._item) if not star or self.take(",") else ()
            return syntax.Projection(items, star, keyword == "RETURN", *self._arrangement())
        if self.at("ORDER", *_PAGING):
            return syntax.Projection((), True, False, *self._arrangement())
        raise self.unexpected("a clause such as MATCH or RETURN")

    def _match(self) -> syntax.Match:
        paths = self.separated(self.path)
        if self.at("USING"):
            raise Unsupported("planner hints are not supported. Leave out USING")
        return syntax.Match(paths, self.where())

    def _item(self) -> syntax.Item:
        start, first = self.position, self.peek()
        expression = self.expression()
        name = None
        if aliased := bool(self.take("AS")):
            name = self.name()
        elif isinstance(expression, Variable):
            name = expression.name
        elif isinstance(expression, syntax.MapOf) and first.is_name:
            # A map projection goes by the name of its variable.
            name = first.value
        return syntax.Item(expression, name, range(start, self.position), aliased)

    def _arrangement(self) -> tuple[tuple[Expression, ...], tuple[Expression, ...]]:
        order: tuple[Expression, ...] = ()
        if self.take("ORDER"):
            self.expect("BY")
            order = self.separated(self._sort_key)
        conditions = []
        while self.take("WHERE", *_PAGING):
            conditions.append(self.expression())
        return order, tuple(conditions)

    def _sort_key(self) -> Expression:
        key = self.expression()
        self.take("ASC", "ASCENDING", "DESC", "DESCENDING")
        return key

    def _subquery_call(self) -> syntax.SubqueryCall:
        if self.at("("):
            self.enclosed("(", lambda: self.take("*") or self.name())
        query = self.subquery()
        if self.at("IN"):
            raise Refused("IN TRANSACTIONS commits transactions of its own")
        return syntax.SubqueryCall(query)

    def _procedure_call(self) -> syntax.ProcedureCall:
        name = self.dotted_name()
        self.procedures.append(name)
        arguments = self.enclosed("(", self.expression) if self.at("(") else ()
        yields = self.separated(self._yielded) if self.take("YIELD") and not self.take("*") else ()
        return syntax.ProcedureCall(name.lower(), arguments, yields, self.where())

    def _yielded(self) -> str:
        field = self.name()
        return self.name() if self.take("AS") else field
