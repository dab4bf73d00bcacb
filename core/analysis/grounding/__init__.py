"""What of a source a question is about: its tables, their joins, and real values."""
