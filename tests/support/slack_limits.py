"""What Slack rejects in a message, and what it acts on."""

import re


def nodes(value):
    """Every object inside a list of blocks."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from nodes(item)


def texts(blocks):
    return [node["text"] for node in nodes(blocks) if isinstance(node.get("text"), str)]


def broken_limit(text, blocks):
    """The error that Slack gives for this message, if any."""
    tables = [block for block in blocks if block["type"] == "table"]
    prose = texts([block for block in blocks if block["type"] != "table"])
    faults = {
        "no_text": not text and not blocks,
        "msg_too_long": len(text.encode()) > 4_000,
        "only_one_table_allowed": len(tables) > 1,
        "msg_blocks_too_long": sum(map(len, texts(blocks))) > 13_000,
        "invalid_blocks": len(blocks) > 50
        or "" in texts(blocks)
        or any(len(each) > 3_000 for each in prose)
        or any(block["type"] == "context" and len(block["elements"]) > 10 for block in blocks)
        or any(_breaks_button_limits(block) for block in blocks if block["type"] == "actions")
        or any(map(_breaks_table_limits, tables)),
    }
    return next((error for error, found in faults.items() if found), None)


def buttons(blocks):
    return [node for node in nodes(blocks) if node.get("type") == "button"]


def is_valid_view(view):
    inputs = [block for block in view["blocks"] if block["type"] == "input"]
    captions = [view[key]["text"] for key in ("title", "submit", "close") if key in view]
    return (
        view["type"] == "modal"
        and all(1 <= len(caption) <= 24 for caption in captions)
        and len(view.get("private_metadata", "")) <= 3_000
        and ("submit" in view or not inputs)
        and all(1 <= len(block["label"]["text"]) <= 2_000 for block in inputs)
        and all(len(block["element"]["placeholder"]["text"]) <= 150 for block in inputs)
    )


def _breaks_button_limits(block):
    elements = block["elements"]
    return (
        not 1 <= len(elements) <= 25
        or len({button["action_id"] for button in elements}) < len(elements)
        or any(
            len(button["text"]["text"]) > 75
            or button["text"]["type"] != "plain_text"
            or len(button["action_id"]) > 255
            or not 1 <= len(button["value"]) <= 2_000
            for button in elements
        )
    )


def _breaks_table_limits(table):
    rows, settings = table["rows"], table.get("column_settings", [])
    return (
        not 1 <= len(rows) <= 100
        or any(not 1 <= len(row) <= 20 for row in rows)
        or sum(map(len, texts(rows))) > 10_000
        or len(settings) > 20
        or None in settings
    )


def live_markup(text, blocks):
    """Whatever Slack would turn into a ping or a link, or read as formatting."""
    found = re.findall(r"[<>]|@(?:here|channel|everyone)|\w://|[\x00-\x08\x0b-\x1f]", text)
    if "``" in text.removeprefix("```\n").removesuffix("\n```"):
        found.append("a fence")
    active = {"mrkdwn", "markdown", "link", "broadcast", "usergroup"}
    found += [node["type"] for node in nodes(blocks) if node.get("type") in active]
    return found + re.findall(r"[\x00-\x08\x0b-\x1f]", "".join(texts(blocks)))
