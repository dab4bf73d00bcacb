"""Turns a reply into Discord messages."""
