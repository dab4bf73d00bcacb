"""One thin node for each specialist beside the analyst."""
