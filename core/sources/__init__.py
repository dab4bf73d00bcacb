"""The databases that people ask about, read-only."""
