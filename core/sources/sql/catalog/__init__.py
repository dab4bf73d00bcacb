"""What a database holds, what is derived from what, and who may see it."""
