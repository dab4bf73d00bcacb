"""The knowledge graph: reads documents, stores them and searches them."""
