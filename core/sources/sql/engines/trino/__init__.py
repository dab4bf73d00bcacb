"""Trino: the dialect, as data."""

from core.sources.sql.engine import DOUBLE_QUOTED, PLAIN_STRING, Engine, Habits, Regexes

ENGINE = Engine(
    name="trino",
    title="Trino",
    schemes=("trino",),
    location="database",
    own_zone_query="SELECT current_timezone()",
    quote='"',
    string=PLAIN_STRING,
    quoted_name=DOUBLE_QUOTED,
    line_comment=r"--[^\r\n]*",
    symbols="(),.;+-*/%<>=!&|[]",
    # The protocol has no parameters, so the runner writes literals in their place.
    placeholder=":{name}",
    harmful_functions=r"(raw_|native_)?query|procedure|execute|sheet|ai_.*",
    refused_syntax={
        "match_recognize ": "MATCH_RECOGNIZE is not supported. Use window functions.",
        "with (function|session)$": "a query cannot define functions or change the session. "
        "Write a plain SELECT.",
        "for (version|timestamp)$": "an earlier version of a table may have other columns than "
        "those I know. Query the table as it is now.",
        "current_(path|schema) ": "it asks about the session, not the data. Leave that out.",
    },
    system_columns=r"\$.*",
    loose_cte_scope=True,
    struct_fields=True,
    arrow_lambdas=True,
    views_keep_bare_names=True,
    json_text="json_extract_scalar({column}, '$.{path}')",
    # OFFSET 0 is optimized away.
    barrier="LIMIT 9223372036854775807",
    regexes=Regexes(
        matches="regexp_like({text}, {pattern})",
        replaced="regexp_replace({text}, {pattern}, '$1{mask}')",
        character=r"\x{{{:x}}}",
    ),
    masked_casts={"json": "json_parse({value})"},
    as_text={"json": "json_format({value})", "(?!varchar)": "CAST({value} AS varchar)"},
    empty_array="NULL",
    equivalents={
        ("getdate", 0): "CURRENT_TIMESTAMP",
        ("curdate", 0): "CURRENT_DATE",
        ("datediff", 2): "date_diff('day', CAST(_1 AS DATE), CAST(_0 AS DATE))",
        ("ifnull", 2): "COALESCE(_0, _1)",
        ("nvl", 2): "COALESCE(_0, _1)",
        ("char_length", 1): "length(_0)",
    },
    habits=Habits(date_formats={"strftime": "date_format(_0, '{pattern}')"}),
    large_rows=250_000,
    # With no column to read, some connectors never fill a page, so the limit is never reached.
    bounded_count="SELECT COUNT(c) + COUNT_IF(c IS NULL) "
    "FROM (SELECT {column} AS c FROM {table} LIMIT {most}) AS counted",
    definitions_query="""
        SELECT table_name, table_schema, column_name, ordinal_position, data_type
        FROM information_schema.columns WHERE table_name {among}
        UNION ALL
        SELECT table_name, table_schema, NULL, NULL, view_definition
        FROM information_schema.views WHERE table_name {among}""",
)
