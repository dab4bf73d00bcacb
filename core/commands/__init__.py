"""The chat commands, each declared once."""
