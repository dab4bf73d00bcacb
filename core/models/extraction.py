"""Finding the query in what a model wrote around it."""

import json
import re
from collections.abc import Iterator

from core.types.schema import Language

_TAGS = "sql|mysql|mariadb|postgresql|postgres|pgsql|sqlite3?|duckdb|trino|presto|cypher|neo4j"
# A fence on a line of its own is closed by one that starts a line, if there is any such.
_FENCE = re.compile(
    rf"```[ \t]*(?:(?P<tag>{_TAGS})\b|(?:json|text|plaintext)(?=\s))?"
    r"(?:(?P<block>[ \t]*\n(?:(?!```\s*\n).)*?)\n[ \t]*```|(?P<inline>.*?)(?:```(?!`)|\Z))",
    re.DOTALL | re.IGNORECASE,
)
# Such as <sql>…</sql>. The innermost one counts.
_ELEMENT = re.compile(r"(?<![\w'\"%])<([\w-]+)>(?!\s*<[\w-]+>)(.*?)</\1>", re.DOTALL)
_JSON_START = re.compile(r'(?:^|(?<=:))[ \t]*(?P<value>(?:\[\s*)?\{\s*"|\A"(?=.*\\))', re.MULTILINE)
_QUERY_KEY = re.compile(r"^(?!draft).*(?:sql|cypher|query|statement)$", re.IGNORECASE)
_PROSE_KEY = re.compile(r"th(?:ink|ought)|reason|expla|note|plan|draft", re.IGNORECASE)
_CYPHER_START = (
    r"(?:optional\s+)?match\s*(?:\(|\w+\s*=)|unwind\s|(?:create|merge)\s*\(|call\s*[({]"
    r"|call\s+\w+\.[\w.]+|return\s|load\s+csv\b"
)
_SQL_START = (
    r"\(*select\b|with\s+(?:recursive\s+)?[^\s(]+\s*(?:\([^()]*\))?\s*as\b"
    # Writes are found too, so that the guard refuses them, and nothing inside one runs alone.
    r"|(?:insert|replace)\s+(?:\w+\s+)*?into\b|update\s+\S+(?:\s+\w+){0,2}\s+set\b|delete\s+from\b"
    r"|(?:create|drop|alter|truncate)\s+(?:\w+\s+){0,3}?(?:table|view|index|database|user)\b"
)
_START = re.compile(rf"(?<![\w-])(?:{_CYPHER_START}|{_SQL_START})", re.IGNORECASE)
_QUOTED_OR_COMMENT = re.compile(
    r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|/\*.*?\*/|(?:--\s|//)[^\n]*""", re.DOTALL
)
_CLAUSE_WORDS = (
    "Select|From|Where|And|Or|On|Order|Group|Having|Limit|Join|Left|Right|Inner|Union|With|Match"
    "|Return|When|Else|Then|End|Case|Not|Except|Intersect|Cross|Full|Natural|Outer|Using|Offset"
    "|Fetch|Window|Optional|Unwind|Skip|Call"
)
_PROSE = re.compile(
    r"\n\s*(?:SQL ?Result|Result|Answer|Explanation|Output|Note)\s*:"
    rf"|(?:\n\s*|[.;]\s+)(?!(?:{_CLAUSE_WORDS})\b)\**(?:[A-Z][a-z']+|I),?(?: [a-z']+,?){{2}}"
    r"|\n\s*\n(?=[A-Z][a-z][^\n]*[.!?]\s*\Z)|\.\s*\Z"
)
_CURLED = re.compile(
    r"`[^`]*`|--\s[^\n]*|(?<!\w)(?:[‘’‚](?P<single>[^‘’]*)[‘’]|[“”„](?P<double>[^“”]*)[“”])(?!\w)"
)
_SENTENCE_END = re.compile(r"[^\n(]*[.:][ \t]*\n")


def find_query(reply: str) -> str | None:
    """The query in a model's reply. Of several, the last counts: the others are drafts."""
    if fields := _json_fields(reply):
        return _query_among(fields)
    fences = list(_FENCE.finditer(reply))
    bodies = [_body(fence) for fence in fences] or [tag[2] for tag in _ELEMENT.finditer(reply)]
    for body in reversed(bodies):
        if found := body.strip() if _starts_query(body) else _query_among(_json_fields(body)):
            return found
    # What is marked as a query goes to the guard even so, which says what is wrong with it.
    marked = [_body(fence) for fence in fences if fence["tag"]]
    candidates = (*reversed(marked), *map(_bare_query, (*reversed(bodies), reply)))
    return next(filter(None, candidates), None)


def whole_query(reply: str) -> str | None:
    """Only a marked query, or a reply that is one: "RETURN OF THE KING is first" is neither."""
    query = find_query(reply)
    is_marked = "```" in reply or _ELEMENT.search(reply) or _json_fields(reply)
    return query if is_marked or query == reply else None


def first_word(reply: str) -> str:
    found = re.match(r"\W*(\w+)", reply)
    return found[1] if found else ""


def unfenced(text: str) -> str:
    """A person's own query, without backticks around it, and with the quotes that they typed."""
    if (fence := _FENCE.match(text)) and not text[fence.end() :].strip():
        text = _body(fence)
    elif text[:1] == text[-1:] == "`":
        text = text[1:-1].strip()
    # A keyboard that curls quotes curls all of them. Beside straight ones, they may be data.
    return text if re.search("['\"]", text) else _CURLED.sub(_straightened, text)


def _straightened(quoted: re.Match[str]) -> str:
    if quoted["single"] is not None:
        return f"'{quoted['single']}'"
    return quoted[0] if quoted["double"] is None else f'"{quoted["double"]}"'


def language_of_query(query: str) -> Language:
    code = _masked(query).strip()
    is_cypher = re.match(_CYPHER_START, code, re.IGNORECASE) or (
        not re.search(r"\b(?:select|from|into)\b", code, re.IGNORECASE)
        and re.search(r"\b(?:return|match)\b", code, re.IGNORECASE)
    )
    return "cypher" if is_cypher else "sql"


def _body(fence: re.Match[str]) -> str:
    return (fence["block"] or fence["inline"] or "").strip()


def _starts_query(text: str) -> bool:
    return bool(_START.match(_masked(text).strip()))


def _json_fields(text: str) -> list[tuple[str, str]]:
    """Each key and string of a JSON value, which may have prose around it."""
    opening = _JSON_START.search(text)
    if opening is None or _starts_query(text) or "```" in text[: opening.start()]:
        return []
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(text, opening.start("value"))
        return [] if "```" in text[end:] else list(_text_fields(value))
    except (ValueError, RecursionError):
        return []


def _query_among(fields: list[tuple[str, str]]) -> str | None:
    named = [field for key, field in fields if _QUERY_KEY.search(key)]
    others = [field for key, field in fields if not _PROSE_KEY.search(key)]
    found = next(filter(None, map(find_query, [*reversed(named), *reversed(others)])), None)
    # JSON can spell a lone surrogate, which could be neither sent nor stored.
    return found and found.encode(errors="replace").decode()


def _text_fields(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _text_fields(inner, name)
    elif isinstance(value, list):
        for inner in value:
            yield from _text_fields(inner, key)


def _bare_query(text: str) -> str | None:
    starts = [start for start in _START.finditer(text) if _opens_query(text, start)]
    if not starts:
        return None
    # In "I will use a SELECT with a join:" the keyword is only spoken of.
    start = next((s for s in starts if not _SENTENCE_END.match(text, s.start())), starts[0]).start()
    before, query = text[:start].rstrip(" "), text[start:]
    closer = {"'": "'", '"': '"', "`": "`", "“": "”"}.get(before[-1:])
    if closer and (end := _closing_quote(query, closer)):
        return query[:end].strip()
    prose = _PROSE.search(_masked(query))
    return query[: prose.start() if prose else None].strip()


def _opens_query(text: str, start: re.Match[str]) -> bool:
    """Keywords are English words too: "Select a source" and "I return nothing" are no queries."""
    word = start[0].lstrip("(")
    if word[:2].isupper():
        return True
    rest = text[start.start() :]
    has_body = re.search(r"\b(?:from|set|values)\b|[(*]|\d\s*;?\Z", rest, re.IGNORECASE)
    is_sentence = rest.rstrip().endswith((".", "?", "!")) and "\n" not in rest and word[0].isupper()
    return _stands_alone(text, start) and bool(has_body) and not is_sentence


def _stands_alone(text: str, start: re.Match[str]) -> bool:
    line = text[: start.start()].rpartition("\n")[2].rstrip(" \t'\"`“*")
    return not line or line.endswith(":")


def _closing_quote(query: str, closer: str) -> int | None:
    """The quote after which only prose follows: the query may hold quotes of the same kind."""
    for quote in re.finditer(re.escape(closer), query):
        balanced = closer == "”" or query.count(closer, 0, quote.start()) % 2 == 0
        rest = query[quote.end() :]
        if balanced and (closer not in rest or re.match(r"[.,;]?(?:\n|\s+[A-Z][a-z]+ )", rest)):
            return quote.start()
    return None


def _masked(query: str) -> str:
    """Of the same length, with strings as underscores and comments as spaces."""
    return _QUOTED_OR_COMMENT.sub(
        lambda found: ("_" if found[0][0] in "'\"`" else " ") * len(found[0]), query
    )
