"""What counts as a secret, by its name or by its shape, for SQL and Cypher alike."""
