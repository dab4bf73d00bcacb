"""Proposes the relations that a graph probably lacks."""
