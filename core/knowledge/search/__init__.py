"""Finding passages, facts and records."""
