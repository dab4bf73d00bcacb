"""Neo4j and the embedded graph as a source: tokenizer, guard, schema and runner."""
