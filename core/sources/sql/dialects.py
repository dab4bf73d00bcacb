"""How the three SQL dialects differ, as data."""

import re
import string
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

from core.sources.schema import Dialect

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# The servers take every character outside ASCII for a letter. Wide spaces are left out here
# because the lexer turns them into plain ones.
WIDE_LETTER = r"[^\x00-\x9f\s]"
_PLAIN_STRING = r"'(?:[^']|'')*+'"
_DOUBLE_QUOTED = r'"(?:[^"]|"")*+"'
_BACKTICKED = r"`(?:[^`]|``)*+`"


@dataclass(frozen=True, kw_only=True)
class Rules:
    """The lexical rules hold because each runner pins the session modes that would change them."""

    name: Dialect
    quote: str
    string: str
    quoted_name: str
    line_comment: str
    symbols: str
    placeholder: str
    """How the driver marks a parameter; a format with `name` and `number`."""
    percent: str = "%"
    """How the driver wants a percent sign written beside parameters."""
    harmful_functions: str
    system_tables: str = "(?!)"
    """The catalogs that answer to a name with no schema in front."""
    dummy_table: str | None = None
    padding_functions: tuple[tuple[str, int], ...] = ()
    """With the place of their count, where a search in long text outlasts deadline and cancel."""
    nested_comments: bool = False
    executable_comments: bool = False
    leading_digits: bool = False
    quotes_keep_case: bool = False
    name_bytes: int | None = None
    """The length to which the server silently cuts a name."""
    strings_as_names: bool = False
    in_takes_table: bool = False
    always_recursive: bool = False
    loose_cte_scope: bool = False
    """Whether versions and settings disagree on when a WITH name hides a table."""
    groups_by_key: bool = False
    """Whether grouping by a primary key covers a table's columns, but not a subquery's."""
    row_ids: frozenset[str] = frozenset()

    def key(self, name: str, quoted: bool = True) -> str:
        """The form in which two names are equal if the server takes them for the same."""
        if not (quoted and self.quotes_keep_case):
            name = name.lower() if name.isascii() else name.translate(_ASCII_LOWER)
        if self.name_bytes:
            name = name.encode()[: self.name_bytes].decode(errors="ignore")
        return name

    def is_harmful(self, function: str) -> bool:
        return bool(re.fullmatch(self.harmful_functions, function, re.IGNORECASE))

    def is_system_table(self, table: str) -> bool:
        return bool(re.fullmatch(self.system_tables, table, re.IGNORECASE))

    @cached_property
    def functions(self) -> frozenset[str]:
        return read_words("functions") | read_words(f"functions-{self.name}")

    @cached_property
    def reserved(self) -> frozenset[str]:
        return read_words(f"reserved-{self.name}")


def read_words(name: str) -> frozenset[str]:
    text = files(__package__).joinpath(f"words/{name}.txt").read_text(encoding="utf-8")
    return frozenset(re.sub("#.*", "", text).split())


MYSQL = Rules(
    name="mysql",
    quote="`",
    string=r"""'(?:[^'\\]|\\.|'')*+'|"(?:[^"\\]|\\.|"")*+\"""",
    quoted_name=_BACKTICKED,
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
)
POSTGRES = Rules(
    name="postgres",
    quote='"',
    string=(
        rf"[eE]'(?:[^'\\]|\\.|'')*+'|{_PLAIN_STRING}"
        rf"|(?P<tag>\$(?:(?:[A-Za-z_]|{WIDE_LETTER})(?:[A-Za-z0-9_]|{WIDE_LETTER})*+)?\$).*?(?P=tag)"
    ),
    quoted_name=_DOUBLE_QUOTED,
    line_comment=r"--[^\r\n]*",
    symbols="(),.;+-*/%<>=!~^&|[]:?@#",
    placeholder="${number}",
    harmful_functions=(
        r"pg_(sleep|read|ls|stat_(file|reset)|(try_)?advisory|terminate|cancel|create|drop|reload"
        r"|notify|switch|promote|logical|file).*|lo_(import|export|unlink|creat|put|from|get).*"
        r"|dblink.*|(next|set)val|set_config"
    ),
    system_tables=r"pg_.*",
    nested_comments=True,
    quotes_keep_case=True,
    name_bytes=63,
    groups_by_key=True,
)
SQLITE = Rules(
    name="sqlite",
    quote='"',
    string=_PLAIN_STRING,
    quoted_name=rf"{_DOUBLE_QUOTED}|{_BACKTICKED}|\[[^\]]*+\]",
    line_comment=r"--[^\n]*",
    symbols="(),.;+-*/%<>=!~&|",
    placeholder=":{name}",
    harmful_functions=r"load_extension|(read|write)file|fts3_tokenizer",
    system_tables=r"(sqlite|pragma)_.*|dbstat",
    strings_as_names=True,
    in_takes_table=True,
    always_recursive=True,
    row_ids=frozenset({"rowid", "_rowid_", "oid"}),
)
RULES: dict[Dialect, Rules] = {rules.name: rules for rules in (MYSQL, POSTGRES, SQLITE)}
