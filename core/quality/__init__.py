"""Finds defects in a source or in the knowledge graph, and relations that are missing."""
