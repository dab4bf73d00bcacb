"""The `schedule` and `watch` commands."""
