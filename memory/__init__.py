"""What the bot keeps: in Redis, or in a local file."""
