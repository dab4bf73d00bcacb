"""The keys that an expression picks out of a JSON value, in any dialect's notation."""

from sqlglot import exp

_OPERATORS = (exp.JSONExtract, exp.JSONExtractScalar, exp.JSONBExtract, exp.JSONBExtractScalar)
_FUNCTIONS = {"json_extract", "json_query", "json_value"} | {
    f"{kind}_extract_path{form}" for kind in ("json", "jsonb") for form in ("", "_text")
}


def picked_keys(node: exp.Expr) -> list[str] | None:
    """Each is a key or a whole path, or `*` if it is not written out. None if it picks nothing."""
    if isinstance(node, _OPERATORS):
        steps = [node.expression, *node.expressions]
    elif isinstance(node, exp.JSONValue):
        steps = [child for child in node.iter_expressions() if child.arg_key != "this"]
    elif isinstance(node, exp.Bracket):
        steps = node.expressions
    elif isinstance(node, exp.Anonymous) and node.name.lower() in _FUNCTIONS:
        steps = node.expressions[1:]
    else:
        return None
    return [key for step in steps for key in _keys(step)]


def _keys(step: exp.Expr) -> list[str]:
    if isinstance(step, exp.JSONPath):
        return [key for part in step.expressions for key in _keys(part)]
    if isinstance(step, exp.JSONPathRoot):
        return []
    is_written = isinstance(step, exp.Literal | exp.JSONPathKey | exp.JSONPathSubscript)
    return [str(step.this) if is_written and isinstance(step.this, str | int) else "*"]
