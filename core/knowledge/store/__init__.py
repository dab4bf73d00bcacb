"""The knowledge graph in Neo4j or the embedded graph. Only fixed statements run on it."""
