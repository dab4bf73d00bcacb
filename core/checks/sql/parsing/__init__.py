"""A SQL query read against a schema: its SELECTs, their tables and how those are joined."""
