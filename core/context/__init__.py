"""One run: who asks, what they may see, and what has happened so far."""
