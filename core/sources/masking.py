"""Masks the secrets inside a value: under a secret's key, or in the shape of a credential."""

import json
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from decimal import Decimal

from core.types.cells import to_cell
from core.types.secret_names import looks_secret, row_keys

MASK = "[hidden]"

# Only shapes that their issuers made recognisable. Randomness alone is no sign, since UUIDs and
# commit hashes have as much.
_TOKENS = r"""
    (?:AKIA|ASIA|ABIA|ACCA)[0-9A-Z]{16}\b                           # AWS
  | gh[pousr]_\w{36,} | github_pat_\w{40,}
  | gl(?:pat|dt|ft|soat|rt|ptt|oas|agent)-[\w-]{20,}                # GitLab
  | (?:xox[abeoprs]|xapp)-\d+-[\w-]{8,}                             # Slack
  | [MNO][\w-]{23,27}\.[\w-]{6}\.(?=[\w-]*[A-Z])(?=[\w-]*\d)[\w-]{27,}  # Discord
  | \d{8,10}:AA[\w-]{33}                                            # Telegram
  | [rs]k_(?:live|test)_\w{16,} | whsec_[\w+/=]{24,}                # Stripe
  | sk-(?:proj|ant|svcacct|admin|or)-[\w-]{20,} | sk-[A-Za-z0-9]{32,}   # model providers
  | AIza[\w-]{35} | ya29\.[\w.-]{30,} | GOCSPX-[\w-]{24,}           # Google
  | SG\.[\w-]{22}\.[\w-]{43}                                        # SendGrid
  | (?:npm|hf)_[A-Za-z0-9]{34,} | pypi-AgE[\w-]{70,}
  | shp(?:at|ca|pa|ss)_[0-9a-f]{32} | sq0(?:csp|atp)-[\w-]{22,}     # Shopify, Square
  | eyJ[\w=-]{8,}\.[\w=-]{2,}(?:\.[\w=-]*){1,3}                     # JSON Web Tokens
  | \$(?:2[abxy]\$\d\d|argon2(?:id|i|d)|scrypt|pbkdf2[\w-]*|apr1|[156y])\$[\w$./+=,-]{20,}
  | \$[PH]\$[\w./]{31} | (?:pbkdf2|scrypt|argon2|SCRAM-SHA)[\w:-]{0,30}\$[\w$./+=:,-]{20,}
"""
_PRIVATE_KEY = r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----.*?(?:-----END [^-]*-----|\Z)"
# The first group of each is what stays in front of the secret.
_SHAPES = [
    re.compile(rf"((?<![\w-])|(?<=\\n))(?:{_TOKENS})", re.VERBOSE | re.ASCII),
    re.compile(f"(){_PRIVATE_KEY}", re.DOTALL),
    re.compile(r"""(://[^\s:/@?#"]{0,100}:)[^\s/"]{1,200}(?=@[\w\[])"""),
    re.compile(r"(hooks\.slack\.com/\w+/|discord(?:app)?\.com/api/webhooks/)[\w/-]{20,}"),
    re.compile(r"(\bBearer |\b[Aa]uthorization: Basic )(?=[\w.~+/-]*[\d=])[\w.~+/=-]{16,}"),
]
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])([\w.-]{2,60})(?:
        \ ?=(?![=>])\ ?
      | '\ ?(?::|=>)\ ?                     # Python, Ruby
      | ";s:\d+:                            # PHP
      | :\ (?=[^\s]+[ \t]*(?:\n|\Z))        # YAML, with a value that ends its line
    )(?!(?i:true|false|none|null)\b)""",
    re.VERBOSE,
)
_VALUE_THEN_NAME = re.compile(
    r'("value"\s*:\s*)"(?:[^"\\]|\\.)*+"(?=\s*,\s*"(?:name|key)"\s*:\s*"([^"]+)")', re.IGNORECASE
)
_ASSIGNED = re.compile(r"""'[^']*'|\\"[^"]*"|"[^\s",}][^"]*"|[^\s&;"'\\]+""")
# Most cells have none of these, and so are passed over at once.
_SUSPECT = re.compile(r"""[=$]|["']\s*[:;]|\w: |://|-----|[\w.:-]{20}|Bearer |Basic """, re.ASCII)

_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"', re.DOTALL)
VALUE_FOLLOWS = r'\s*(?::|,\s*"value"\s*:)\s*'
"""What stands between a name and its value: `"a": 1`, or `"name": "a", "value": 1`."""
_VALUE_FOLLOWS = re.compile(VALUE_FOLLOWS, re.IGNORECASE)
_NUMBER = re.compile(r"-?\d[\d.eE+-]*")
_JSON_START = re.compile(r'[\[{]\s*"')
_JSON_PART = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]', re.DOTALL)


def masked_row(row: Iterable[object], revealed: Container[int]) -> list[object]:
    return [value if place in revealed else masked(value) for place, value in enumerate(row)]


def masked(value: object) -> object:
    """A driver's value with `MASK` in place of each secret. All else is left exactly as it is."""
    match value:
        case str():
            return masked_text(value)
        case bytes() | bytearray() | memoryview():
            return masked(to_cell(value))
        case Mapping():
            # The keys of a SQL map can be of any type.
            entries = {str(key): item for key, item in value.items()}
            return {
                key: MASK if is_secret_entry(entries, key) else masked(item)
                for key, item in entries.items()
            }
        case list() | tuple():
            return [masked(item) for item in value]
        case _:
            return value


def is_secret_entry(entries: Mapping[str, object], key: str) -> bool:
    """Of a JSON object or a node: by its own key, or by the name beside it if it is a `value`."""
    value = entries[key]
    if value is None or isinstance(value, bool):
        return False
    names = [key, *(name for k in row_keys(key, entries) if isinstance(name := entries[k], str))]
    return any(looks_secret(name, isinstance(value, int | float | Decimal)) for name in names)


def masked_text(text: str) -> str:
    if not _SUSPECT.search(text):
        return text
    text = _replaced(text, _json_secrets(text))
    text = _VALUE_THEN_NAME.sub(lambda m: f'{m[1]}"{MASK}"' if looks_secret(m[2]) else m[0], text)
    for shape in _SHAPES:
        text = shape.sub(rf"\1{MASK}", text)
    return _replaced(text, _assigned_secrets(text))


def _replaced(text: str, edits: Iterator[tuple[int, int, str]]) -> str:
    pieces, done = [], 0
    for start, end, replacement in edits:
        pieces += [text[done:start], replacement]
        done = end
    return "".join(pieces) + text[done:]


def _assigned_secrets(text: str) -> Iterator[tuple[int, int, str]]:
    """As in a connection string, a URL's query or an environment file."""
    position = 0
    while name := _ASSIGNMENT.search(text, position):
        position = name.end()
        value = _ASSIGNED.match(text, position)
        if value and (name[1] == "AccountKey" or looks_secret(name[1], value[0].isdecimal())):
            position = value.end()
            yield value.start(), position, MASK


def _json_secrets(text: str) -> Iterator[tuple[int, int, str]]:
    """The text is not parsed: it may be cut off or quoted in an error, and must keep its digits."""
    opening = _JSON_START.search(text)
    position = opening.start() if opening else 0
    while (start := text.find('"', position)) >= 0 and (string := _STRING.match(text, start)):
        position = string.end()
        content = _decoded(string[0])
        if link := _VALUE_FOLLOWS.match(text, position):
            number = _NUMBER.match(text, link.end())
            is_value = number or text.startswith(('"', "[", "{"), link.end())
            if is_value and looks_secret(content, bool(number)):
                position = number.end() if number else _end_of_value(text, link.end())
                yield link.end(), position, f'"{MASK}"'
        # JSON that is kept as a string inside JSON.
        elif '"' in content and (inner := masked_text(content)) != content:
            yield start, position, json.dumps(inner, ensure_ascii=False)


def _decoded(string: str) -> str:
    try:
        return str(json.loads(string, strict=False)) if "\\" in string else string[1:-1]
    except ValueError:
        return string[1:-1]


def _end_of_value(text: str, start: int) -> int:
    depth = 0
    for part in _JSON_PART.finditer(text, start):
        depth += (part[0] in "[{") - (part[0] in "]}")
        if not depth:
            return part.end()
    return len(text)
