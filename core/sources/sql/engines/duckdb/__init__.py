"""DuckDB: the dialect, as data."""

from core.sources.sql.engine import (
    DOUBLE_QUOTED,
    ESCAPE_STRING,
    PLAIN_STRING,
    Engine,
    Habits,
    Regexes,
)

_NAME_COLUMNS = "Name the columns, or write * EXCLUDE (…)."

ENGINE = Engine(
    name="duckdb",
    title="DuckDB",
    schemes=("duckdb",),
    location="file",
    own_zone_query="SELECT current_setting('TimeZone')",
    quote='"',
    string=f"{ESCAPE_STRING}|{PLAIN_STRING}",
    quoted_name=DOUBLE_QUOTED,
    line_comment=r"--[^\r\n]*",
    symbols="(),.;+-*/%<>=!~^&|[]{}:#",
    placeholder="${name}",
    harmful_functions=(
        r"histogram_values|summary|(read|duckdb|pragma|parquet|sniff|enable|disable|truncate)_.*|.*_scan"
        r"|glob|query(_table)?"
        r"|json_(de)?serialize.*|json_execute.*|current_(setting|query)|get(env|variable)|stats"
        r"|(force_)?checkpoint|(next|set|curr)val|setseed|write_log|sleep_ms|pg_sleep|which_secret"
    ),
    # A name with a dot or a slash that is no table is read as a file.
    system_tables=r"(duckdb|pragma|sqlite|pg)_.*|.*[./\\].*",
    builtin_namespace="main",
    refused_syntax={
        r"(columns|unpack) \(": f"COLUMNS() is not supported. {_NAME_COLUMNS}",
        r"\* (not|i?like|glob|similar|[!~])( |$)": f"* LIKE is not supported. {_NAME_COLUMNS}",
        "#": "columns cannot be named by their place, as in #1. Write their names.",
        "(un)?pivot(_wider|_longer)? ": "PIVOT and UNPIVOT are not supported. Use aggregates "
        "with FILTER (WHERE …), or UNION ALL.",
        r"\( (summarize|describe|desc|show)$": "SUMMARIZE, DESCRIBE and SHOW are not supported. "
        "Write a SELECT, or use `schema`.",
        r"\( from$": "a query must start with SELECT. Write SELECT * before FROM.",
        # DuckDB takes these for spaces, so one word could be several.
        r"\S*[\u200b-\u200f\u2060\ufeff]": "it has an invisible character outside quotes. "
        "Remove it.",
    },
    nested_comments=True,
    loose_cte_scope=True,
    loose_names=True,
    lateral_subqueries=True,
    struct_fields=True,
    views_keep_bare_names=True,
    row_ids=frozenset({"rowid"}),
    json_text="json_extract_string({column}, '$.{path}')",
    barrier="OFFSET 0",
    regexes=Regexes(
        # DuckDB's own cannot look ahead, so the reader adds these two, which are much slower.
        matches="threadquery_matches(CAST({text} AS VARCHAR), {pattern})",
        replaced=r"threadquery_replace(CAST({text} AS VARCHAR), {pattern}, '\1{mask}')",
        hints="regexp_matches(CAST({text} AS VARCHAR), {pattern})",
        character="{:c}",
    ),
    masked_casts={"json": "CAST({value} AS JSON)"},
    empty_array="[]",
    counts_cheaply=True,
    headers_are_text=True,
    habits=Habits(date_formats={"date_format": "strftime(_0, '{pattern}')"}),
    equivalents={
        ("getdate", 0): "CURRENT_TIMESTAMP",
        ("curdate", 0): "CURRENT_DATE",
        ("nvl", 2): "COALESCE(_0, _1)",
        ("rand", 0): "random()",
    },
    definitions_query="""
        SELECT table_name, schema_name, sql FROM duckdb_tables() WHERE table_name {among}
        UNION ALL
        SELECT view_name, schema_name, sql FROM duckdb_views()
        WHERE NOT internal AND view_name {among}""",
    sizes_query="""
        SELECT concat_ws('.', NULLIF(schema_name, 'main'), table_name), estimated_size
        FROM duckdb_tables()""",
)
