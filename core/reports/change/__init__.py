"""Change analysis: which slices of the data account for a change in a measure."""
