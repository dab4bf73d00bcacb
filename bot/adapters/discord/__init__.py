"""Discord, through discord.py: slash commands, mentions and direct messages."""
