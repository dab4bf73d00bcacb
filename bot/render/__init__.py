"""Replies fitted to a platform's limits."""
