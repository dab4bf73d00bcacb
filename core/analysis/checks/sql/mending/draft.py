"""A copy of a query to edit, and the way back to text."""

from functools import cache

from sqlglot import Dialect, Generator, exp
from sqlglot.errors import ErrorLevel

from core.analysis.checks.inspection import Mend
from core.analysis.checks.sql.reading.statement import Statement, read
from core.errors import ThreadqueryError
from core.sources.sql.dialects import Rules


class Draft:
    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        self._tree = statement.tree.copy()
        pairs = zip(statement.tree.walk(), self._tree.walk(), strict=True)
        self._copies = {id(node): copy for node, copy in pairs}

    def __getitem__(self, node: exp.Expr) -> exp.Expr:
        """The copy of a node of the statement."""
        return self._copies[id(node)]

    def replace(self, node: exp.Expr, new: exp.Expr) -> "Draft":
        old = self[node]
        operand = not isinstance(old.parent, exp.Where | exp.Join | exp.And | exp.Paren)
        old.replace(exp.Paren(this=new) if operand and isinstance(new, exp.And) else new)
        return self

    def drop(self, condition: exp.Expr) -> None:
        """Take out one of the conditions of ON or WHERE."""
        node = self[condition]
        while isinstance(node.parent, exp.Paren):
            node = node.parent
        parent = node.parent
        if isinstance(parent, exp.And):
            parent.replace(parent.right if node is parent.left else parent.left)
        else:
            (parent if isinstance(parent, exp.Where) else node).pop()

    def mend(self, change: str) -> Mend | None:
        """None if writing the query anew could change more than was meant."""
        original, rules = self.statement.tree, self.statement.rules
        unchanged, query = render(original, rules), render(self._tree, rules)
        try:
            faithful = read(unchanged, rules)[1] == original
        except ThreadqueryError:
            return None
        return Mend(query, change) if faithful and query != unchanged else None


def render(node: exp.Expr, rules: Rules) -> str:
    writer = _writer_class(rules.name)
    return writer(
        dialect=rules.name, normalize_functions=False, unsupported_level=ErrorLevel.IGNORE
    ).generate(node)


@cache
def _writer_class(dialect: str) -> type[Generator]:
    base = Dialect.get_or_raise(dialect).generator_class

    class AsWritten(base):  # type: ignore[valid-type, misc]
        def not_sql(self, node: exp.Not) -> str:
            """`a IS NOT NULL` and `a NOT IN (…)`, which sqlglot writes with NOT in front."""
            test = node.this
            if not isinstance(test, exp.Is | exp.In) or test.args.get("negate"):
                return str(super().not_sql(node))
            subject = self.sql(test, "this")
            rest = self.sql(test).removeprefix(subject)
            if isinstance(test, exp.Is):
                return f"{subject} IS NOT{rest.removeprefix(' IS')}"
            return f"{subject} NOT{rest}"

    return AsWritten
