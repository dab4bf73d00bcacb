"""Discord's limits and our own promises that simcord does not check."""

import re

import discord

SUPPRESS_EMBEDS = discord.MessageFlags(suppress_embeds=True).value


def outside_fences(content):
    pieces = content.split("```")
    assert len(pieces) % 2 == 1, "a code fence is left open"
    return "\n".join(pieces[::2])


def assert_inert(content):
    """Nothing in the message is a mention, a link or a control character."""
    assert 0 < len(content.strip()) <= len(content) <= 2000
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f]", content)
    prose = outside_fences(content)
    assert not re.search(r"://|@everyone|@here|discord\.gg/", prose.replace("\\:", ""))
    assert not re.search(r"[<\[]", re.sub(r"\\.", "", prose))


def assert_buttons_fit(rows):
    """`rows` holds labels and ids."""
    assert len(rows) <= 5
    assert all(1 <= len(row) <= 5 for row in rows)
    buttons = [button for row in rows for button in row]
    assert all(label.strip() and len(label.encode("utf-16-le")) <= 160 for label, _ in buttons)
    assert len({key for _, key in buttons}) == len(buttons)


def assert_within_limits(env):
    """Over every call that the bot made."""
    for call in env.http_requests:
        body = call.json if isinstance(call.json, dict) else {}
        if call.path.endswith("/threads"):
            assert 1 <= len(body["name"]) <= 100
        if "content" not in body:
            continue
        if body["content"] or not body.get("attachments"):
            assert_inert(body["content"])
        rows = [row["components"] for row in body.get("components", ())]
        assert_buttons_fit([[(each["label"], each["custom_id"]) for each in row] for row in rows])
        assert body["allowed_mentions"] == {"parse": []}
        assert len(body.get("attachments", ())) <= 10
        if call.method == "POST" or "flags" in body:
            assert body["flags"] & SUPPRESS_EMBEDS
        if call.method == "POST" and call.path.startswith("/channels/"):
            assert body["enforce_nonce"]
            assert len(body["nonce"]) <= 25
    for channel in env.backend.channels.values():
        if channel.is_thread:
            parent = env.backend.channels[channel.parent_id]
            assert parent.type in (0, 5, 15), "only text, news and forum channels have threads"
