"""The HTTP API, and the chat page that is built on it."""
