"""Chooses the picture for a result. Every value in it is a cell of the result."""
