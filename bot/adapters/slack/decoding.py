"""From the text that Slack delivers back to what the person typed."""

import re

from core.commands.catalog import COMMANDS

# A mention, a channel, a broadcast or a link, with or without a label.
_MARKUP = re.compile(r"<(?P<target>(?:[@#!]|[a-z][a-z0-9+.-]*:)[^<>|]*)(?:\|(?P<label>[^<>]*))?>")


def mentioned(text: str) -> set[str]:
    """The people, groups and broadcasts, such as `here`, that a message addresses."""
    targets = (markup["target"] for markup in _MARKUP.finditer(text))
    return {target[1:] for target in targets if target[0] in "@!"}


def message_text(text: str, bot_user_id: str) -> str:
    unaddressed = re.sub(rf"<@{re.escape(bot_user_id)}(\|[^<>]*)?>[:,]?", "", text)
    return _unescape(unaddressed)


def command_text(text: str) -> str:
    """`/threadquery schema film` is the command `/schema film`; other words are a question."""
    typed = _unescape(text)
    name = typed.split(maxsplit=1)[0] if typed else ""
    if any(command.name == name.lower() for command in COMMANDS):
        typed = f"/{name.lower()}{typed.removeprefix(name)}"
    return typed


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
