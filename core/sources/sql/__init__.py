"""SQL databases as read-only sources."""
