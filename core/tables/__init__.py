"""Uploaded tables: reading them from spreadsheets, and keeping them for a channel."""
