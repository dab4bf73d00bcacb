"""Checks that catch a query which would fail, or run and mislead."""
