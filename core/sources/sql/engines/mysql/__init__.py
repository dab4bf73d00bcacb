"""MySQL and MariaDB: the dialect, as data."""

from core.sources.sql.engine import (
    BACKTICKED,
    Engine,
    Habits,
    Regexes,
)

ENGINE = Engine(
    name="mysql",
    title="MySQL",
    schemes=("mysql", "mariadb"),
    location="database",
    backslash_escapes=True,
    own_zone_query="SELECT IF(@@time_zone = 'SYSTEM' AND @@system_time_zone = 'UTC', '+00:00', "
    "@@time_zone)",
    quote="`",
    string=r"""'(?:[^'\\]|\\.|'')*+'|"(?:[^"\\]|\\.|"")*+\"""",
    quoted_name=BACKTICKED,
    line_comment=r"(?:\#|--(?=[\x00-\x20\x7f]|\Z))[^\n]*",
    symbols="(),.;+-*/%<>=!~^&|",
    placeholder="%({name})s",
    percent="%%",
    harmful_functions=r"load_file|sleep|benchmark|(get|release)_(all_)?locks?|(next|set)val|sys_.*",
    dummy_table="dual",
    padding_functions=(("repeat", 1), ("lpad", 1), ("rpad", 1), ("space", 0)),
    executable_comments=True,
    leading_digits=True,
    loose_cte_scope=True,
    row_ids=frozenset({"_rowid"}),
    barrier="LIMIT 18446744073709551615",
    regexes=Regexes(
        matches="{text} REGEXP {pattern}",
        replaced="REGEXP_REPLACE({text}, {pattern}, "
        r"IF(VERSION() LIKE '%MariaDB%', '\\1{mask}', '$1{mask}'))",
        character=r"\x{{{:x}}}",
    ),
    period_starts={
        "hour": "CAST(DATE_FORMAT({0}, '%Y-%m-%d %H:00:00') AS DATETIME)",
        "day": "DATE({0})",
        "week": "(DATE({0}) - INTERVAL WEEKDAY({0}) DAY)",
        "month": "(DATE({0}) - INTERVAL (DAYOFMONTH({0}) - 1) DAY)",
        "quarter": "(MAKEDATE(YEAR({0}), 1) + INTERVAL (QUARTER({0}) - 1) QUARTER)",
        "year": "MAKEDATE(YEAR({0}), 1)",
    },
    json_text="JSON_UNQUOTE(JSON_EXTRACT({column}, '$.{path}'))",
    lacks=("FULL OUTER JOIN", "PERCENTILE_CONT", "PERCENTILE_DISC"),
    restoring_casts={"json": "CAST({value} AS JSON)"},
    zoneless_types="datetime",
    headers_are_text=True,
    habits=Habits(
        text_arithmetic=("CONCAT()", "DATEDIFF() or INTERVAL"),
        compares_words_as_zero=True,
        shows_ungrouped_columns=True,
        # Most servers do.
        minds_table_case=True,
        date_formats={"strftime": "DATE_FORMAT(_0, '{pattern}')"},
    ),
    equivalents={
        ("getdate", 0): "CURRENT_TIMESTAMP",
    },
    definitions_query="""
        SELECT table_name, column_name, ordinal_position, column_type, generation_expression
        FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name {among}
        UNION ALL
        SELECT table_name, NULL, NULL, NULL, view_definition
        FROM information_schema.views WHERE table_schema = DATABASE() AND table_name {among}""",
    sizes_query="""
        SELECT table_name, table_rows FROM information_schema.tables
        WHERE table_schema = DATABASE() AND table_rows IS NOT NULL""",
)
