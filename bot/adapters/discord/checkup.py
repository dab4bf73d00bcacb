"""Discord's token, application and servers, checked without connecting to the gateway."""

from collections.abc import Iterator, Sequence

import discord

from bot.adapters.adapter import Diagnoses, Diagnosis
from bot.adapters.discord.api import CALL_FAILURES, PLATFORM, ProxyConnector, describe, platform_id
from core.types.access import AccessRules

PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    create_public_threads=True,
    embed_links=True,
    attach_files=True,
    read_message_history=True,
)


async def check_discord(token: str, access: AccessRules) -> Diagnoses:
    # A bare client, since ours registers its slash commands when it logs in.
    intents = discord.Intents(guilds=True)
    async with discord.Client(intents=intents, connector=ProxyConnector()) as client:
        try:
            await client.login(token)
            assert client.application is not None, "the login reads it"
            yield Diagnosis("ok", f"The token is that of {client.user}.")
            for finding in _application(client.application):
                yield finding
            joined = [guild async for guild in client.fetch_guilds(limit=None, with_counts=False)]
        except discord.LoginFailure:
            yield Diagnosis(
                "failed",
                "Discord rejected DISCORD_TOKEN. Reset the token on the Bot page of the developer "
                "portal, and set the new one.",
            )
        except CALL_FAILURES as error:
            yield Diagnosis(
                "failed",
                f"A call to Discord failed ({describe(error)}). Check the network, HTTPS_PROXY and "
                "discordstatus.com.",
            )
        else:
            for finding in _servers(joined, access):
                yield finding


def _application(application: discord.AppInfo) -> Iterator[Diagnosis]:
    flags = application.flags
    if flags.gateway_message_content or flags.gateway_message_content_limited:
        yield Diagnosis("ok", "Message Content Intent is on.")
    else:
        yield Diagnosis(
            "note",
            "Message Content Intent is off, so a follow-up needs a mention. You can switch it on "
            "under Bot in the developer portal.",
        )
    if application.interactions_endpoint_url:
        yield Diagnosis(
            "failed",
            "An Interactions Endpoint URL is set, so commands and buttons go there and not to me. "
            "Clear it under General Information in the developer portal.",
        )
    if application.bot_require_code_grant:
        yield Diagnosis(
            "warning",
            "The invite link cannot work while Requires OAuth2 Code Grant is on. Switch it off on "
            "the Bot page of the developer portal.",
        )
    link = discord.utils.oauth_url(application.id, permissions=PERMISSIONS, scopes=["bot"])
    yield Diagnosis("note", "This link invites the bot to a server:", (link,))


def _servers(joined: Sequence[discord.Guild], access: AccessRules) -> Iterator[Diagnosis]:
    names = {platform_id(guild.id): guild.name for guild in joined}
    listed = {server for server in access.servers if server.startswith(f"{PLATFORM}:")}
    if answered := [name for server, name in names.items() if server in listed]:
        yield Diagnosis("ok", f"The access rules list {', '.join(answered)}.")
    if absent := ", ".join(sorted(listed - names.keys())):
        yield Diagnosis(
            "warning",
            f"The access rules list {absent}, where the bot is no member. Invite it with the link "
            "above, or correct the id.",
        )
    lines = tuple(
        f'[servers."{id_}"]  # {name}' for id_, name in names.items() if id_ not in listed
    )
    if lines:
        yield Diagnosis(
            "note" if answered else "warning",
            "A server gets nothing until the access rules list it. To answer in one of these, add "
            "its line to threadquery.toml:",
            lines,
        )
    elif not (joined or listed):
        yield Diagnosis(
            "warning",
            "The bot is in no server, and the access rules list none. Invite it with the link "
            "above, then run this again for the line that lists the server.",
        )
