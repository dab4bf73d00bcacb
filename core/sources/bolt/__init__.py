"""Connections to Neo4j, and the embedded graph that stands in for it."""
