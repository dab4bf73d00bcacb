"""Decides whether a statement may run, and in what form it reaches the server."""
