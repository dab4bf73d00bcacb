"""The list of platforms. Each chat platform has a package of its name under `adapters/`."""

from core.types.request import Platform

PLATFORMS = (
    Platform("slack", id_pattern="[A-Z0-9]+"),
    Platform("discord", id_pattern=r"\d+"),
    Platform("http", is_chat=False, is_api=True, callers_choose_names=True),
    Platform("page", id_pattern="user", is_chat=False),
    Platform("token", id_pattern=r"(?:[\w-]+|\*)", is_chat=False, is_api=True),
    Platform("terminal", is_chat=False),
)
