"""From a question to a query, and from rows to an answer."""
