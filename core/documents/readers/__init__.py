"""Turns a file's bytes into passages. A format's library is imported only when it is needed."""
