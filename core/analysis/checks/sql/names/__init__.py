"""Why the database would reject a query."""
