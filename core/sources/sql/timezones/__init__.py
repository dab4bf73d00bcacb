"""Runs a query in a configured time zone, without changing what its columns mean."""
