"""SQLite: the dialect, as data."""

from core.sources.sql.engine import (
    BACKTICKED,
    DATE_PARTS,
    DOUBLE_QUOTED,
    PLAIN_STRING,
    Engine,
    Habits,
    Regexes,
)

ENGINE = Engine(
    name="sqlite",
    title="SQLite",
    schemes=("sqlite",),
    location="file",
    quote='"',
    string=PLAIN_STRING,
    quoted_name=rf"{DOUBLE_QUOTED}|{BACKTICKED}|\[[^\]]*+\]",
    line_comment=r"--[^\n]*",
    symbols="(),.;+-*/%<>=!~&|",
    placeholder=":{name}",
    harmful_functions=r"load_extension|(read|write)file|fts3_tokenizer",
    system_tables=r"(sqlite|pragma)_.*|dbstat",
    strings_as_names=True,
    in_takes_table=True,
    always_recursive=True,
    row_ids=frozenset({"rowid", "_rowid_", "oid"}),
    barrier="LIMIT -1 OFFSET 0",
    # SQLite has none of its own, so the runner adds these two.
    regexes=Regexes(
        matches="threadquery_matches({text}, {pattern})",
        replaced=r"threadquery_replace({text}, {pattern}, '\1{mask}')",
    ),
    period_starts={
        "hour": "strftime('%Y-%m-%d %H:00:00', {0})",
        "day": "date({0})",
        "week": "date({0}, '-6 days', 'weekday 1')",
        "month": "date({0}, 'start of month')",
        "quarter": "date({0}, 'start of month', -((strftime('%m', {0}) - 1) % 3) || ' months')",
        "year": "date({0}, 'start of year')",
    },
    earlier={
        "day": "date({0}, '-{1} days')",
        # By itself SQLite takes a month before 31 March to be 3 March.
        "month": "min(date({0}, '-{1} months'), "
        "date({0}, 'start of month', '-{1} months', '+1 month', '-1 day'))",
    },
    typed_literal="'{text}'",
    json_text="json_extract({column}, '$.{path}')",
    lacks=("PERCENTILE_CONT", "PERCENTILE_DISC"),
    # Only a column or a cast turns the 5 of `value = 5` into text.
    restoring_casts={".*(char|clob|text)": "CAST({value} AS TEXT)"},
    counts_cheaply=True,
    headers_are_text=True,
    habits=Habits(
        stores_any_value=True,
        text_arithmetic=("||", "julianday() or date()"),
        shows_ungrouped_columns=True,
        shows_extreme_row=True,
        orders_by_headers=False,
        date_formats={"date_format": "strftime('{pattern}', _0)"},
    ),
    equivalents={
        **{(p, 1): f"CAST(strftime('{code}', _0) AS INTEGER)" for p, code in DATE_PARTS.items()},
        ("now", 0): "CURRENT_TIMESTAMP",
        ("getdate", 0): "CURRENT_TIMESTAMP",
        ("curdate", 0): "CURRENT_DATE",
        ("datediff", 2): "CAST(julianday(date(_0)) - julianday(date(_1)) AS INTEGER)",
        ("char_length", 1): "length(_0)",
        ("nvl", 2): "COALESCE(_0, _1)",
    },
    definitions_query="""
        SELECT name, sql FROM sqlite_master WHERE type IN ('table', 'view') AND name {among}""",
)
