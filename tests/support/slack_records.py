"""What the fake Slack holds, as a person would read it."""

from dataclasses import dataclass, field

from tests.support.slack_limits import BUTTON_BLOCKS, TABLES, buttons, texts


@dataclass
class Posted:
    channel: str
    ts: str
    thread_ts: str | None
    only_for: str | None = None
    versions: list = field(default_factory=list)

    @property
    def blocks(self):
        return self.versions[-1].get("blocks") or []

    @property
    def notification(self):
        """An edit notifies nobody."""
        return self.versions[0]["text"]

    @property
    def block_types(self):
        return {block["type"] for block in self.blocks}

    @property
    def shown(self):
        """What a person reads, apart from the buttons."""
        content = [block for block in self.blocks if block["type"] not in BUTTON_BLOCKS]
        return "\n".join(texts(content)) if self.blocks else self.versions[-1]["text"]

    @property
    def table(self):
        """The header and the rows, whether they are shown as a table or as a record's fields."""
        for block in self.blocks:
            if block["type"] in TABLES:
                return [texts(row) for row in block["rows"]]
            if block["type"] == "rich_text" and len(runs := texts(block)) > 1:
                return [[name[:-1] for name in runs[::2]], [value.strip() for value in runs[1::2]]]
        return []

    @property
    def buttons(self):
        return {button["text"]["text"]: button for button in buttons(self.blocks)}


@dataclass
class Shared:
    id: str
    channel: str
    thread_ts: str | None
    name: str
    content: bytes
    alt_text: str | None
