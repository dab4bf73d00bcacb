"""A query read against a schema: its blocks, the tables in them and how they are joined."""
