"""Translations between a platform and the core."""
