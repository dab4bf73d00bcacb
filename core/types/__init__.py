"""The values that every layer shares. Nothing here connects to anything."""
