"""The knowledge graph's statements, for Neo4j and for the embedded graph."""
