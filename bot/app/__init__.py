"""Reads the settings, and builds the application from them."""
