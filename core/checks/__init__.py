"""Checks that catch a query which would fail, or would run and mislead.

`check.py` says what a check is, and `registry.py` lists the checks and runs them.
"""
