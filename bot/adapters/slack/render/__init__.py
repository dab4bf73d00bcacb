"""Turns a reply into Slack messages."""
