"""What Slack rejects in a message, and what it acts on."""

import math
import re

TABLES = ("table", "data_table")
BUTTON_BLOCKS = ("actions", "context_actions")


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
    tables = [block for block in blocks if block["type"] in TABLES]
    prose = texts([block for block in blocks if block["type"] not in TABLES])
    ids = [block["block_id"] for block in blocks if "block_id" in block]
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
        or any(_breaks_feedback_limits(b) for b in blocks if b["type"] == "context_actions")
        or any(len(each) > 255 or ids.count(each) > 1 for each in ids)
        or any(map(_breaks_table_limits, tables)),
    }
    return next((error for error, found in faults.items() if found), None)


def buttons(blocks):
    """Each of a pair of feedback buttons counts as one, in the form that its press has."""
    found = []
    for node in nodes(blocks):
        if node.get("type") == "button":
            found.append(node)
        elif node.get("type") == "feedback_buttons":
            found += [{**node, **node[side]} for side in ("positive_button", "negative_button")]
    return found


def is_valid_status(status, loading_messages):
    return len(loading_messages) <= 10 and all(
        len(text) <= 50 for text in (status, *loading_messages)
    )


def are_valid_prompts(prompts):
    return 1 <= len(prompts) <= 4 and all(each["title"] and each["message"] for each in prompts)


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


def _breaks_feedback_limits(block):
    return (
        not 1 <= len(block["elements"]) <= 5
        or any(
            each["type"] not in ("feedback_buttons", "icon_button") for each in block["elements"]
        )
        or _breaks_button_limits({"elements": buttons(block)[::2]})
        or _breaks_button_limits({"elements": buttons(block)[1::2]})
    )


def _breaks_data_table_limits(table):
    """Where Slack's pages disagree, the lower limits hold: 100 rows and 10,000 characters."""
    rows = table["rows"]
    numbers = [cell.get("value") for row in rows for cell in row if cell["type"] == "raw_number"]
    return (
        not table.get("caption")
        or not 2 <= len(rows) <= 101
        or len({len(row) for row in rows}) > 1
        or not 1 <= len(rows[0]) <= 20
        or not 1 <= table.get("page_size", 5) <= 100
        or any(cell["type"] == "rich_text" for cell in rows[0])
        or not all(type(each) in (int, float) and math.isfinite(each) for each in numbers)
        or sum(map(len, texts(rows))) > 10_000
        or "column_settings" in table
    )


def _breaks_table_limits(table):
    if table["type"] == "data_table":
        return _breaks_data_table_limits(table)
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
