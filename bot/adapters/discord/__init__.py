"""Discord, as a `ChatPackage`."""

from bot.adapters.adapter import Adapter, Diagnoses
from bot.app.settings import Settings
from bot.queue.submit import RequestQueue

TOKEN_VARIABLE = "DISCORD_TOKEN"


def is_set_up(settings: Settings) -> bool:
    return settings.discord_token is not None


def open_adapter(settings: Settings, queue: RequestQueue, *, listens: bool) -> Adapter:
    from bot.adapters.discord.adapter import DiscordAdapter

    assert settings.discord_token is not None
    return DiscordAdapter(settings.discord_token.get_secret_value(), queue, listens=listens)


def check(settings: Settings) -> Diagnoses:
    from bot.adapters.discord.checkup import check_discord

    assert settings.discord_token is not None
    return check_discord(settings.discord_token.get_secret_value(), settings.access)
