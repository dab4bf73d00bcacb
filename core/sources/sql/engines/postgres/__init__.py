"""PostgreSQL: the dialect, as data."""

from core.sources.sql.engine import (
    DATE_PARTS,
    DOUBLE_QUOTED,
    ESCAPE_STRING,
    PLAIN_STRING,
    WIDE_LETTER,
    Engine,
    Habits,
    Regexes,
)

ENGINE = Engine(
    name="postgres",
    title="PostgreSQL",
    schemes=("postgresql", "postgres"),
    own_zone_query="SELECT current_setting('TimeZone')",
    quote='"',
    string=(
        rf"{ESCAPE_STRING}|{PLAIN_STRING}"
        rf"|(?P<tag>\$(?:(?:[A-Za-z_]|{WIDE_LETTER})(?:[A-Za-z0-9_]|{WIDE_LETTER})*+)?\$).*?(?P=tag)"
    ),
    quoted_name=DOUBLE_QUOTED,
    line_comment=r"--[^\r\n]*",
    symbols="(),.;+-*/%<>=!~^&|[]:?@#",
    placeholder="${number}",
    harmful_functions=(
        r"pg_(sleep|read|ls|stat_(file|reset)|(try_)?advisory|terminate|cancel|create|drop|reload"
        r"|notify|switch|promote|logical|file).*|lo_(import|export|unlink|creat|put|from|get).*"
        r"|dblink.*|(next|set)val|set_config"
    ),
    system_tables=r"pg_.*",
    builtin_namespace="pg_catalog",
    nested_comments=True,
    quotes_keep_case=True,
    name_bytes=63,
    groups_by_key=True,
    json_text="(CAST({column} AS jsonb) #>> '{{{keys}}}')",
    barrier="OFFSET 0",
    regexes=Regexes(
        matches='{text}::text COLLATE "default" ~ {pattern}',
        replaced=r"regexp_replace({text}::text, {pattern}, '\1{mask}', 'g')",
    ),
    masked_casts={r"[^(]*$": "{value}::{type}"},
    habits=Habits(
        user_is_account=True,
        date_formats=dict.fromkeys(("strftime", "date_format"), "to_char(_0, '{picture}')"),
    ),
    equivalents={
        **{(part, 1): f"EXTRACT({part.upper()} FROM _0)" for part in DATE_PARTS},
        ("getdate", 0): "CURRENT_TIMESTAMP",
        ("curdate", 0): "CURRENT_DATE",
        ("datediff", 2): "(CAST(_0 AS DATE) - CAST(_1 AS DATE))",
        ("ifnull", 2): "COALESCE(_0, _1)",
        ("nvl", 2): "COALESCE(_0, _1)",
        ("rand", 0): "random()",
    },
    # The stored forms, since printing a definition waits for locks on its tables.
    definitions_query="""
        SELECT c.relname, c.relnamespace, c.relkind,
               (SELECT string_agg(concat_ws(' ', attnum, quote_ident(attname), atttypid,
                                            attgenerated), ',' ORDER BY attnum)
                FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0),
               (SELECT string_agg(adbin::text, ',' ORDER BY adnum)
                FROM pg_attrdef WHERE adrelid = c.oid),
               (SELECT ev_action::text FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '1')
        FROM pg_class c
        WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm') AND c.relpersistence <> 't'
          AND c.relname {among}""",
    # reltuples is -1 until a table has been analysed.
    sizes_query="""
        SELECT concat_ws('.', NULLIF(n.nspname, current_schema()), c.relname), c.reltuples
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relkind IN ('r', 'p') AND c.reltuples >= 0""",
)
