"""From the text that Slack delivers back to what the person typed."""

import re

from core.commands.catalog import COMMANDS

# A mention, a channel, a broadcast or a link, with or without a label.
_MARKUP = re.compile(r"<(?P<target>(?:[@#!]|[a-z][a-z0-9+.-]*:)[^<>|]*)(?:\|(?P<label>[^<>]*))?>")
_QUERY_COMMAND = re.compile(r"/query\s", re.I)
_QUERY_START = re.compile(r"^\s*(?i:select|with|match)\s|\b(?:SELECT|WITH|MATCH)\s", re.M)
_FENCE = re.compile(r"```.*?```", re.S)
_TYPOGRAPHY = re.compile(
    r"""'[^']*' | "[^"]*"          # typed straight, so what it holds is meant
    | [‘’] (?P<single>.*?) [‘’](?!\w)  # an apostrophe, as in O’Brien, does not end it
    | [“”] (?P<double>.*?) [“”]
    | (?P<space>\u00a0)""",
    re.S | re.X,
)


def mentioned(text: str) -> set[str]:
    """The people, groups and broadcasts, such as `here`, that a message addresses."""
    targets = (markup["target"] for markup in _MARKUP.finditer(text))
    return {target[1:] for target in targets if target[0] in "@!"}


def typed_text(text: str) -> str:
    """From a dialog, which holds no markup, but may hold a query with curled quotes."""
    if "```" in text or not (query := _QUERY_START.search(text)):
        return _straighten_queries(text)
    return text[: query.start()] + _TYPOGRAPHY.sub(_straight, text[query.start() :])


def message_text(text: str, bot_user_id: str) -> str:
    unaddressed = re.sub(rf"<@{re.escape(bot_user_id)}(\|[^<>]*)?>[:,]?", "", text)
    return _straighten_queries(_unescape(unaddressed))


def command_text(text: str) -> str:
    """`/threadquery schema film` is the command `/schema film`; other words are a question."""
    typed = _unescape(text)
    name = typed.split(maxsplit=1)[0] if typed else ""
    if any(command.name == name.lower() for command in COMMANDS):
        typed = f"/{name.lower()}{typed.removeprefix(name)}"
    return _straighten_queries(typed)


def _unescape(text: str) -> str:
    plain = _MARKUP.sub(_as_typed, text)
    # `&amp;` comes last, or a typed `&lt;` would be decoded twice.
    return plain.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


def _as_typed(markup: re.Match[str]) -> str:
    target, label = markup["target"], markup["label"]
    sign = {"@": "@", "!": "@", "#": "#"}.get(target[0])
    if sign is None:
        return label or target
    return sign + (label or target[1:]).removeprefix(sign)


def _straighten_queries(text: str) -> str:
    """Slack's clients curl quotes and add no-break spaces, which no database accepts."""
    if _QUERY_COMMAND.match(text):
        return _TYPOGRAPHY.sub(_straight, text)
    return _FENCE.sub(lambda fence: _TYPOGRAPHY.sub(_straight, fence[0]), text)


def _straight(found: re.Match[str]) -> str:
    match found.lastgroup:
        case "single":
            return f"'{found['single']}'"
        case "double":
            return f'"{found["double"]}"'
        case "space":
            return " "
        case _:
            return found[0]
